// `kwitness serve`, the Python API's way in: it answers requests until stdin ends, and imports
// torch only once for all of them. It is private to python/kwitness/session.py.
//
// A message, in either direction, is a count and then that many fields, each ended by a NUL.
//
//   check ... or replay ...   the exit status, the JSON report, and each result's terminal report
//   contracts FILE            the entry and line of each; or one empty pair if FILE has an error
//   witnesses FOLDER          each one's file

#include <iostream>
#include <map>

#include "engine/check/bugs/witness_files.h"
#include "engine/cli/command_line.h"
#include "engine/cli/targets.h"
#include "engine/cli/verdict_command.h"
#include "engine/core/errors.h"
#include "engine/report/reports.h"

namespace kwitness::inline cli {
namespace {

using Fields = std::vector<std::string>;
using Servers = std::map<std::filesystem::path, ForkServer>;

bool Receive(Fields& fields) {
  size_t count = 0;
  if (!(std::cin >> count) || std::cin.get() != '\0') return false;
  fields.clear();
  while (fields.size() < count && std::getline(std::cin, fields.emplace_back(), '\0')) {
  }
  return std::cin.good();
}

void Send(const Fields& fields) {
  std::cout << fields.size() << '\0';
  for (const std::string& field : fields) std::cout << field << '\0';
  std::cout.flush();
}

Fields ListContracts(const std::string& file) {
  Fields fields;
  const std::optional<Result> error = ErrorOf(file, [&] {
    for (const Contract& contract : ContractsIfAny(file)) {
      fields.insert(fields.end(), {contract.launcher.name, std::to_string(contract.where.line)});
    }
  });
  return error ? Fields(2) : fields;
}

Fields ListWitnesses(const std::string& folder) {
  std::vector<std::filesystem::path> files;
  ErrorOf("", [&] { files = FindWitnesses(folder); });
  return {files.begin(), files.end()};
}

Fields RunCommand(const Fields& words, Servers& servers) {
  std::vector<std::string> next_command;
  std::vector<Result> results;
  try {
    const std::unique_ptr<Command> parsed = ParseCommandLine(words);
    auto* command = dynamic_cast<VerdictCommand*>(parsed.get());
    if (command == nullptr) throw UserError("this command gives no verdicts");
    next_command = command->print_options().next_command;
    ForkServer& server = servers.try_emplace(command->python(), command->python()).first->second;
    command->Collect(server, [&](Result result) { results.push_back(std::move(result)); });
  } catch (const UserError& error) {
    results.push_back({.verdict = Verdict::kError, .reason = error.what()});
  }
  Fields fields = {std::to_string(static_cast<int>(OverallVerdict(results))), JsonReport(results)};
  for (const Result& result : results) {
    fields.push_back(TerminalReport(result, {.next_command = next_command}));
  }
  return fields;
}

}  // namespace

int Serve() {
  Servers servers;
  for (Fields request; Receive(request);) {
    if (request.size() == 2 && request[0] == "contracts") {
      Send(ListContracts(request[1]));
    } else if (request.size() == 2 && request[0] == "witnesses") {
      Send(ListWitnesses(request[1]));
    } else {
      Send(RunCommand(request, servers));
    }
  }
  return 0;
}

}  // namespace kwitness::inline cli
