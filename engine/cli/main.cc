#include "engine/cli/command_line.h"

int main(int argc, char** argv) { return kwitness::RunCommandLine({argv + 1, argv + argc}); }
