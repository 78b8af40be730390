#include <fmt/core.h>

#include <set>

#include "engine/check/bugs/witness_files.h"
#include "engine/cli/command.h"
#include "engine/cli/printer.h"
#include "engine/cli/terminal.h"
#include "engine/contract/syntax/spelling.h"
#include "engine/core/errors.h"
#include "engine/core/paths.h"
#include "engine/core/text_file.h"
#include "engine/report/documents/pages.h"
#include "engine/report/documents/report_data.h"
#include "engine/report/documents/reproducer.h"
#include "engine/report/paragraphs.h"
#include "engine/report/printable.h"

namespace kwitness::inline cli {
namespace {

namespace fs = std::filesystem;

// A slip such as `-o softmax.py` must not cost the user a kernel.
void RequireReproducerOrNothing(const fs::path& file) {
  const std::vector<std::string> start = ReadFirstLines(file, 1);
  if (!start.empty() && start[0].find(kReproducerMark) == std::string::npos) {
    throw UserError("it exists and is not a reproducer, so report does not overwrite it", {file});
  }
}

class ReportCommand : public Command {
 public:
  void Declare(Options& options) override {
    options.Positionals("PATH",
                        "Witness files, folders of them, or the saved --json of check or fuzz",
                        operands_, Options::Need::kRequired);
    options.Value(
        "-o", "FILE", "A page (.html), Markdown (.md), or one witness's reproducer (.py, .cu)",
        [this](Word word) {
          output_ = ReadPath(word);
          extension_ = Lowercase(output_.extension().string());
          if (extension_ != ".html" && extension_ != ".md" && !IsReproducer()) {
            throw UserError("should end in .html, .md, .py or .cu");
          }
          if (!IsReproducer()) RequireReplaceable(output_, extension_);
        },
        Options::Need::kRequired);
    DeclareRunOptions(options, "each witness's own");
    DeclarePython(options);
    DeclareJson(options);
  }

  void Validate() override {
    if (run_.device == DeviceKind::kCuda) {
      throw UserError("a report needs the interpreter's coverage; its reproducers run on a GPU");
    }
    run_.diagnose = !IsReproducer();
  }

  int Run() override {
    ForkServer server(python_);
    Written written;
    const std::optional<Result> error = ErrorOf("", [&] {
      std::vector<SearchRecord> searches;
      std::vector<ReportData> all_data;
      for (const fs::path& file : Witnesses(searches)) {
        ProgressLine line;
        line.Show("replaying", DisplayPath(file));
        written.results.push_back(all_data.emplace_back(MakeReportData(file, run_, server)).replay);
      }
      if (IsReproducer() && all_data[0].replay.verdict == Verdict::kError) return;
      written.text = IsReproducer() ? WriteReproducer(all_data[0]) : WritePage(all_data, searches);
      written.files = {output_};
    });
    return PrintWritten(std::move(written), error, json_);
  }

 private:
  bool IsReproducer() const { return extension_ == ".py" || extension_ == ".cu"; }

  std::vector<std::filesystem::path> Witnesses(std::vector<SearchRecord>& searches) const {
    std::vector<fs::path> files;
    std::set<fs::path> seen;
    const auto add = [&](const std::vector<fs::path>& more) {
      for (const fs::path& file : more) {
        if (seen.insert(AbsolutePath(file)).second) files.push_back(file);
      }
    };
    for (const std::string& path : operands_) {
      if (!HoldsSearchRecords(path)) {
        add(FindWitnesses(path));
        continue;
      }
      for (SearchRecord& search : ReadSearchRecords(path)) {
        add(searches.emplace_back(std::move(search)).witnesses);
      }
    }
    if (!IsReproducer()) return files;
    if (files.empty()) throw UserError("a reproducer needs a witness, and this run found none");
    if (files.size() > 1) {
      throw UserError(
          fmt::format("a reproducer is for one witness, and there are {}; name one, as {}",
                      files.size(), DisplayPath(files[0])));
    }
    RequireReproducerOrNothing(output_);
    return files;
  }

  // Both return the rows to print.
  std::string WritePage(std::span<const ReportData> all_data,
                        std::span<const SearchRecord> searches) const {
    WriteTextFile(output_, (extension_ == ".md" ? MarkdownReport : HtmlReport)(all_data, searches));
    return Row("wrote", DisplayPath(output_) + "   " + StatusSummary(all_data));
  }

  std::string WriteReproducer(const ReportData& data) const {
    if (!data.contract) throw Unsupported("no reproducer was written: " + data.replay.reason);
    if (data.contract->launch && data.contract->launch->is_ptx) {
      throw UserError(
          "the program that made this launch is its reproducer, so -o should name a page",
          {data.replay.replayed});
    }
    const bool is_cuda = data.contract->host == HostLanguage::kCuda;
    if (is_cuda != (extension_ == ".cu")) {
      throw UserError(fmt::format("its launcher is in {}, so -o should name a {} file",
                                  is_cuda ? "CUDA C++" : "Python", is_cuda ? ".cu" : ".py"),
                      {data.replay.replayed});
    }
    WriteTextFile(output_,
                  is_cuda ? CudaReproducer(data, output_) : PythonReproducer(data, output_));
    const std::string file = DisplayPath(output_);
    const std::string blind = PlanFor(data).blind;
    return Row("wrote", file) + (blind.empty() ? "" : Row("note", "it never passes, as " + blind)) +
           Row("next", is_cuda ? CudaReproducerCommand(data, output_, ".")
                               : "python " + ShellWord(file.starts_with('-') ? "./" + file : file));
  }

  std::filesystem::path output_;
  std::string extension_;
};

}  // namespace

std::unique_ptr<Command> MakeReportCommand() { return std::make_unique<ReportCommand>(); }

}  // namespace kwitness::inline cli
