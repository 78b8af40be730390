// The little that the shim needs to know of a `call` line. The compiler reads the rest.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "engine/contract/contract.h"

namespace kwitness::inline runner_client {

// The `call` line, or by default the launcher with the arguments, outputs and dims in order.
Call CallOf(const Contract& contract);

// Whether the call names `stream`, and neither it nor the contract gives that name a meaning.
bool UsesCallersStream(const Contract& contract, const Call& call);

// The names after a `<` that follows a name, and before its `>`. A comparison may add some.
std::set<std::string> NamesInTemplateArguments(std::string_view call);

struct PlainCall {
  std::string callee;
  std::vector<std::string> arguments;
};

// Empty unless the text is one call or launch of a named function.
std::optional<PlainCall> SplitCall(std::string_view call);

}  // namespace kwitness::inline runner_client
