#include "engine/cli/commands.h"

int main(int argc, char** argv) { return kwitness::RunCommandLine({argv + 1, argv + argc}); }
