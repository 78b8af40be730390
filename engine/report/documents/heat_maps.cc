// A witness's tensors as HTML tables of coloured cells.
//
// The last axis that is longer than 1 runs across, and the others down. Where a tensor has too many
// elements, a cell stands for a block of them and shows the one that is furthest out, so none that
// is wrong hides.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/report/documents/pages.h"
#include "engine/report/documents/report_data.h"
#include "engine/report/printable.h"

namespace kwitness::inline report {
namespace {

constexpr int64_t kMostRows = 24;
constexpr int64_t kMostColumns = 48;
// Up to this size, cells have room for their numbers.
constexpr int64_t kMostLabelledRows = 12;
constexpr int64_t kMostLabelledColumns = 8;

using ElementMeasure = std::function<double(int64_t flat)>;

// The element that each cell shows.
struct CellGrid {
  int64_t columns = 0;
  int64_t block_rows = 1;
  int64_t block_columns = 1;
  std::vector<int64_t> elements;
};

struct HeatCell {
  std::string_view style;  // A class in page.html.
  double strength = 0;     // From 0 to 1.
  std::string label;
  std::string detail;
};

int64_t CeilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

// NaN is further out than anything.
double Size(double value) { return std::isnan(value) ? kInfinity : std::fabs(value); }

CellGrid Pool(const Shape& shape, const ElementMeasure& weight) {
  const int64_t count = ElementCount(shape);
  if (count == 0) return {};
  int64_t length = 1;
  for (const int64_t size : shape) length = size > 1 ? size : length;
  CellGrid grid = {.block_rows = CeilDivide(count / length, kMostRows),
                   .block_columns = CeilDivide(length, kMostColumns)};
  grid.columns = CeilDivide(length, grid.block_columns);
  grid.elements.assign(CeilDivide(count / length, grid.block_rows) * grid.columns, -1);
  for (int64_t flat = 0; flat < count; ++flat) {
    int64_t& shown = grid.elements[flat / length / grid.block_rows * grid.columns +
                                   flat % length / grid.block_columns];
    if (shown < 0 || weight(flat) > weight(shown)) shown = flat;
  }
  return grid;
}

double LargestFinite(const CellGrid& grid, const ElementMeasure& value) {
  double largest = 0;
  for (const int64_t flat : grid.elements) {
    if (std::isfinite(value(flat))) largest = std::max(largest, std::fabs(value(flat)));
  }
  return largest;
}

HeatCell ValueCell(double value, double scale, std::string detail) {
  const std::string label = std::isnan(value) ? "nan" : fmt::format("{:.4g}", value);
  if (!std::isfinite(value)) return {"odd", 1, label, std::move(detail)};
  return {value < 0 ? "neg" : "pos", value == 0 ? 0 : std::min(std::fabs(value) / scale, 1.0),
          label, std::move(detail)};
}

std::string Figure(std::string_view title, const std::string& name, const Shape& shape,
                   const CellGrid& grid, const std::function<HeatCell(int64_t flat)>& cell_of) {
  const bool labelled = grid.columns <= kMostLabelledColumns &&
                        std::ssize(grid.elements) <= kMostLabelledRows * grid.columns;
  std::string out = fmt::format("<figure><figcaption>{}</figcaption><table class=\"heat{}\">",
                                title, labelled ? " labelled" : "");
  for (size_t i = 0; i < grid.elements.size(); ++i) {
    const int64_t flat = grid.elements[i];
    const HeatCell cell = cell_of(flat);
    out += fmt::format(R"({}<td class="{}" style="--s:{:.2f}" title="{}: {}">{})",
                       i % grid.columns == 0 ? "\n<tr>" : "", cell.style, cell.strength,
                       EscapeMarkup(ElementName(name, shape, flat)), cell.detail,
                       labelled ? cell.label : "");
  }
  out += "</table>";
  if (grid.elements.empty()) out += "<small>no elements</small>";
  if (grid.block_rows * grid.block_columns > 1) {
    out += fmt::format("<small>a cell is the most extreme of {} × {}</small>", grid.block_rows,
                       grid.block_columns);
  }
  return out + "</figure>\n";
}

std::string Title(std::string_view role, const std::string& name, DType type, const Shape& shape) {
  return fmt::format("{} <code>{}</code> <small>{}{}</small>", role, EscapeMarkup(name),
                     NameOf(type), ToText(shape));
}

std::string InputMap(std::string_view role, const Argument& argument) {
  if (argument.tensor() == nullptr || argument.tensor()->unbacked()) return "";
  const Tensor& tensor = argument.tensor()->values;
  const std::vector<double> values = tensor.ToDoubles();
  const CellGrid grid = Pool(tensor.shape, [&](int64_t flat) { return Size(values[flat]); });
  const double scale = LargestFinite(grid, [&](int64_t flat) { return values[flat]; });
  return Figure(
      Title(role, argument.name, tensor.type, tensor.shape), argument.name, tensor.shape, grid,
      [&](int64_t flat) { return ValueCell(values[flat], scale, NumberText(tensor, flat)); });
}

HeatCell ErrorCell(const Allowance& allowance, const Number& actual) {
  const double miss = MissInLimits(allowance, actual);
  const double error = AsDouble(actual) - AsDouble(allowance.truth);
  const std::string limit = LimitText(allowance);
  const bool right = allowance.Admits(actual);
  const std::string label = !std::isnan(error) ? fmt::format("{:.2g}", error) : right ? "0" : "nan";
  std::string detail = fmt::format("off by {}; limit: {}", label, limit);
  if (AllowsAnything(allowance)) return {"open", 0, "?", std::move(detail)};
  if (right) return {"right", miss, label, std::move(detail)};
  // Full strength at a million limits.
  return {"wrong", std::min(std::log10(miss) / 6, 1.0), label, std::move(detail)};
}

std::string ResultMaps(const ShownResult& result) {
  const AllowedResult& allowed = result.allowed;
  if (!allowed.type) return "";
  const auto truth = [&](int64_t flat) { return AsDouble(allowed.elements[flat].truth); };
  const CellGrid grid = Pool(allowed.shape, [&](int64_t flat) {
    return result.actual ? MissInLimits(allowed.elements[flat], result.actual->Get(flat))
                         : Size(truth(flat));
  });
  const double scale = LargestFinite(grid, truth);
  const auto figure = [&](const std::string& title, const std::function<HeatCell(int64_t)>& cell) {
    return Figure(title, allowed.name, allowed.shape, grid, cell);
  };
  std::string out =
      figure(Title("expected", allowed.name, *allowed.type, allowed.shape), [&](int64_t flat) {
        return ValueCell(truth(flat), scale, TruthText(allowed.elements[flat]));
      });
  if (!result.actual) return out;
  const Tensor& actual = *result.actual;
  out += figure("actual", [&](int64_t flat) {
    return ValueCell(AsDouble(actual.Get(flat)), scale, NumberText(actual, flat));
  });
  return out +
         figure(fmt::format("error <small>{} of {} wrong</small>", result.WrongElements().size(),
                            actual.size()),
                [&](int64_t flat) { return ErrorCell(allowed.elements[flat], actual.Get(flat)); });
}

std::string MapRow(const std::string& figures) {
  return figures.empty() ? "" : "<div class=\"maps\">\n" + figures + "</div>\n";
}

}  // namespace

std::string HeatMaps(const ReportData& data) {
  const Input& input = data.failure().input;
  std::string inputs;
  for (const Argument& argument : input.arguments) inputs += InputMap("input", argument);
  for (const Argument& gradient : input.upstream) inputs += InputMap("upstream", gradient);
  std::string out = MapRow(inputs);
  for (const ShownResult& result : data.results) out += MapRow(ResultMaps(result));
  return out;
}

}  // namespace kwitness::inline report
