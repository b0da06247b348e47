#include "agent/cli/program.h"

int main(int argc, char** argv) { return hotconf::RunProgram(argc, argv, hotconf::AllFeatures()); }
