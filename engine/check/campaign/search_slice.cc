#include "engine/check/campaign/search_slice.h"

#include "engine/check/runner_client/runner_process.h"
#include "engine/check/runner_client/source_log.h"
#include "engine/check/trial/rehearse.h"

namespace kwitness::inline campaign {
namespace {

// A campaign that is interrupted does not wait for a diagnosis.
Discovery Study(Discovery discovery, const Contract& contract, const Backend& backend,
                SymptomReader& symptoms, const SearchStatus& status) {
  symptoms.Discard();
  std::optional<Diagnosis> known;
  if (status.cancelled) known = Undiagnosed(discovery.shown.failure.finding);
  Explain(discovery.shown, contract, backend, std::move(known));
  return discovery;
}

SliceReport ReplayStored(const Contract& contract, const SliceContext& context,
                         const SliceRequest& request, Trial& trial, SearchStatus& status) {
  status.stage = SearchStatus::Stage::kConfirming;
  const Backend& backend = trial.runner().backend();
  SymptomReader symptoms(contract, backend);
  SliceReport report;
  for (const StoredWitness& stored : request.stored) {
    if (status.cancelled) break;
    for (Discovery& discovery : Rediscover(stored, contract, trial, symptoms)) {
      const Failure& today = discovery.shown.failure;
      if (IsListed(context.listings, request.listed, today.input, today.finding)) continue;
      report.discoveries.push_back(
          Study(std::move(discovery), contract, backend, symptoms, status));
    }
  }
  if (KilledRunners() > 0) report.search.ending = SearchReport::Ending::kCutShort;
  return report;
}

SearchOptions SearchOptionsFor(const SliceContext& context, const SliceRequest& request) {
  const auto is_listed = [&](const Input& input, const Finding& finding) {
    return IsListed(context.listings, request.listed, input, finding);
  };
  // On a busy machine, a target's first slice may use up all its time.
  std::optional<WorkFloor> floor;
  if (request.is_first && request.limits.seconds && !request.limits.cases) {
    floor.emplace(*request.limits.seconds, 1);
  }
  return {.seconds = request.limits.seconds,
          .cases = request.limits.cases,
          .work = request.limits.work,
          .floor = floor,
          .seed = request.seed,
          .guided = context.options.guided,
          .probes_huge = request.probes_huge,
          .is_known = is_listed,
          .history = request.history};
}

}  // namespace

void RunSlice(const Contract& contract, const SliceContext& context, const SliceRequest& request,
              SearchStatus& status, const Descriptor& socket) {
  const auto send = [&](SliceReport report) {
    report.sources = LoggedSources();
    SendAndExit(socket, Encode(report));
  };
  const SearchReport fault = ReportOfFault([&] {
    StartSourceLog();
    if (request.is_first) RehearseExpressions(contract);
    const CheckOptions& options = context.options;
    const std::unique_ptr<Backend> backend =
        MakeBackend(contract, options.device, options.capability, options.nvcc, context.server);
    Trial trial(contract, *backend);
    if (!request.stored.empty()) {
      const SliceReport report = ReplayStored(contract, context, request, trial, status);
      trial.runner().Discard();
      send(report);
    }
    Searcher searcher(contract, trial, SearchOptionsFor(context, request), status);
    searcher.Run([&](const SearchReport& search) {
      trial.runner().Discard();
      SliceReport report = {search};
      for (Failure& failure : std::exchange(report.search.failures, {})) {
        report.discoveries.push_back(
            Study(Identify(std::move(failure), *backend, searcher.symptoms()), contract, *backend,
                  searcher.symptoms(), status));
      }
      searcher.symptoms().Discard();
      send(report);
    });
  });
  SendAndExit(socket, Encode(SliceReport{.search = fault, .sources = LoggedSources()}));
}

}  // namespace kwitness::inline campaign
