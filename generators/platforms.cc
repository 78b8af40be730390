#include "engine/core/input.h"
#include "generators/parts.h"

namespace kwitness::inline generators {
namespace {

// The whole GPU, A100, L4 and a MIG slice; and counts so low that a persistent kernel loops on a
// tiny input.
constexpr Weighted<int32_t> kSmCounts[] = {{6, kAllSms}, {2, 108}, {1, 58}, {2, 16},
                                           {2, 4},       {1, 3},   {2, 2},  {2, 1}};

// Most autotuners have a handful of configs, and a few have hundreds.
uint32_t DrawTunerChoice(Random& random) {
  constexpr Weighted<int> kCounts[] = {{5, 4}, {3, 12}, {1, 48}, {1, 384}};
  return random.Next() % random.PickWeighted(kCounts).value;
}

uint32_t DrawScheduleSeed(Random& random) {
  const uint32_t seed = random.Chance(0.4) ? 0 : random.LogBetween(1, UINT16_MAX);
  return seed % 4 == 3 ? seed | kInterruptingSchedule : seed;
}

}  // namespace

Platform DrawPlatform(Random& random) {
  Platform platform = {DrawTunerChoice(random), random.Chance(1.0 / 3),
                       random.PickWeighted(kSmCounts).value, DrawScheduleSeed(random)};
  // Few launchers can tell these apart, so they take no draws from a seed's other choices.
  Random callers(Random(random).Next());
  platform.side_stream = callers.Chance(1.0 / 3);
  platform.second_gpu = callers.Chance(1.0 / 8);
  return platform;
}

Platform MutatePlatform(Random& random, const Platform& from) {
  Platform platform = from;
  switch (random.Between(0, 4)) {
    case 0:
      platform.cold_tuner = !from.cold_tuner;
      break;
    case 1:
      platform.sm_count = random.PickWeighted(kSmCounts).value;
      break;
    case 2:
      platform.schedule_seed = DrawScheduleSeed(random);
      break;
    default:
      platform.tuner_choice = DrawTunerChoice(random);
  }
  return platform;
}

std::array<int64_t, 5> Complexity(const Platform& platform) {
  return {platform.ptx, platform.cold_tuner + platform.side_stream + platform.second_gpu,
          platform.sm_count == Platform{}.sm_count ? 0 : platform.sm_count, platform.schedule_seed,
          platform.tuner_choice};
}

std::vector<Platform> SimplerPlatforms(const Platform& platform) {
  // The choice counts modulo the number of configs, so counting up finds the config's own number.
  constexpr uint32_t kChoicesTried = 32;
  constexpr uint32_t kSeedsTried = 6;
  std::vector<Platform> platforms = {Platform{}};
  const auto variant = [&]() -> Platform& { return platforms.emplace_back(platform); };
  variant().ptx = false;
  variant().second_gpu = false;
  variant().side_stream = false;
  variant().cold_tuner = false;
  for (const int32_t count : {Platform{}.sm_count, 1, 2, 4}) variant().sm_count = count;
  for (uint32_t seed = 0; seed < kSeedsTried; ++seed) variant().schedule_seed = seed;
  variant().schedule_seed = kInterruptingSchedule;
  for (uint32_t choice = 0; choice < kChoicesTried; ++choice) variant().tuner_choice = choice;
  std::erase_if(platforms,
                [&](const Platform& other) { return Complexity(other) >= Complexity(platform); });
  return platforms;
}

}  // namespace kwitness::inline generators
