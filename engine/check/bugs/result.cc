#include "engine/check/bugs/result.h"

#include <algorithm>

#include "engine/core/errors.h"
#include "engine/core/paths.h"

namespace kwitness::inline bugs {

std::string_view NameOf(Verdict verdict) {
  switch (verdict) {
    case Verdict::kAccept:
      return "accept";
    case Verdict::kReject:
      return "reject";
    case Verdict::kError:
      return "error";
    case Verdict::kKnown:
      return "known";
    case Verdict::kProved:
      return "proved";
    case Verdict::kUnknown:
      break;
  }
  return "unknown";
}

Verdict OverallVerdict(std::span<const Result> results) {
  for (Verdict verdict : {Verdict::kError, Verdict::kReject, Verdict::kUnknown}) {
    if (std::ranges::count(results, verdict, &Result::verdict) > 0) return verdict;
  }
  return results.empty() ? Verdict::kError : Verdict::kAccept;
}

std::string TargetName(const std::filesystem::path& contract_file, const std::string& entry) {
  return DisplayPath(contract_file) + ":" + entry;
}

std::string TargetName(const Contract& contract) {
  return TargetName(contract.where.file, contract.launcher.name);
}

void CatchInto(Result& result, const std::function<void()>& work) {
  const auto settle = [&](Verdict verdict, std::string reason) {
    result.verdict = verdict;
    result.reason = std::move(reason);
  };
  try {
    work();
  } catch (const UserError& error) {
    settle(Verdict::kError, error.what());
    result.where = error.where();
  } catch (const std::filesystem::filesystem_error& error) {
    settle(Verdict::kError, "cannot read it: " + error.code().message());
    result.where = {error.path1()};
  } catch (const Unsupported& error) {
    settle(Verdict::kUnknown, error.what());
  } catch (const TooCostly& error) {
    settle(Verdict::kUnknown, error.what());
  } catch (const std::exception& error) {
    settle(Verdict::kUnknown, std::string("a fault in kwitness itself: ") + error.what());
  }
}

std::optional<Result> ErrorOf(std::string target, const std::function<void()>& work) {
  Result result = {.target = std::move(target), .verdict = Verdict::kAccept};
  CatchInto(result, work);
  if (result.verdict == Verdict::kAccept) return std::nullopt;
  return result;
}

}  // namespace kwitness::inline bugs
