// Any bytes from the recorder of Python references are refused, or give a reference that results
// can be judged by.
#include "fuzz/harness.h"
#include "fuzz/oracle_scene.h"
#include "oracles/front_ends.h"

void kwitness::Fuzz(std::string_view input) {
  JudgeScene(input,
             [&](Contract& /*contract*/) { return ReadRecording(AsBytes(input), SceneInput()); });
}
