// Reads what python/kwitness/reference/tape.py writes.
#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "engine/core/bytes.h"
#include "engine/core/errors.h"
#include "engine/core/sound_tensor.h"
#include "oracles/front_ends.h"

namespace kwitness::inline oracles {
namespace {

// Past this, products of extents and strides could overflow.
constexpr int64_t kMaxExtent = int64_t{1} << 31;
// For a sampled input, of whose nodes only parts are computed.
constexpr int64_t kMaxSampledSize = int64_t{1} << 38;
constexpr int64_t kMaxRank = 64;

// A recording is a list of words, which is the quickest thing for Python to append to, and then
// the tensors and names that the words refer to, each in order of use.
class RecordingReader {
 public:
  RecordingReader(std::span<const std::byte> recording, const Input& input) : input_(input) {
    ByteReader reader(recording);
    reader.Get(words_);
    reader.Get(tensors_);
    reader.Get(names_);
    if (!reader.AtEnd()) throw MalformedBytes();
  }

  Reference Read() && {
    for (int64_t count = NextBelow(kMaxExtent); count > 0; --count) ReadNode();
    for (int64_t count = NextBelow(kMaxExtent); count > 0; --count) {
      reference_.graph.MarkStored(static_cast<NodeId>(NextBelow(reference_.graph.size())));
    }
    reference_.assumptions = NextViews();
    for (const View& view : reference_.assumptions) reference_.graph.Check(view);
    for (auto* results : {&reference_.returned, &reference_.updated, &reference_.gradients}) {
      for (int64_t count = NextBelow(kMaxExtent); count > 0; --count) {
        results->push_back(NextResult());
      }
    }
    if (next_word_ != words_.size()) throw MalformedBytes();
    return std::move(reference_);
  }

 private:
  int64_t NextBelow(int64_t limit) {
    const int64_t word = words_.at(next_word_++);
    if (word < 0 || word >= limit) throw MalformedBytes();
    return word;
  }

  DType NextType() { return kAllDTypes[NextBelow(kAllDTypes.size())]; }

  Tensor NextTensor() {
    Tensor tensor = std::move(tensors_.at(next_tensor_++));
    if (!IsSound(tensor) || !IsSound(tensor.shape, kMaxExtent)) throw MalformedBytes();
    return tensor;
  }

  View NextView() {
    const int64_t most = input_.sampled ? kMaxSampledSize : kMaxExtent;
    View view{.node = static_cast<NodeId>(NextBelow(kMaxExtent)), .offset = NextBelow(most)};
    view.shape.resize(NextBelow(kMaxRank));
    view.strides.resize(view.shape.size());
    for (int64_t& extent : view.shape) extent = NextBelow(most);
    for (int axis = 0; axis < view.rank(); ++axis) {
      view.strides[axis] = NextBelow(std::min(most, (INT64_MAX >> 1) / (view.shape[axis] + 1)));
    }
    if (!IsSound(view.shape, most)) throw MalformedBytes();
    return view;
  }

  std::vector<View> NextViews() {
    std::vector<View> views(NextBelow(static_cast<int64_t>(words_.size())));
    for (View& view : views) view = NextView();
    return views;
  }

  // op, type, detail, operands. The detail is an axis, an argument's number, or for a constant
  // whether it has a name.
  void ReadNode() {
    Graph& graph = reference_.graph;
    const auto op = static_cast<Op>(NextBelow(kOpCount));
    graph.KeepIn(NextType());
    const auto detail = static_cast<int>(NextBelow(kMaxExtent));
    std::vector<View> views = NextViews();
    if (IsElementwise(op)) {
      graph.Apply(op, std::move(views));
    } else if (IsAlongAxis(op)) {
      graph.Along(op, views.at(0), detail);
    } else if (op == Op::kConstant) {
      graph.Constant(NextTensor(), detail != 0 ? names_.at(next_name_++) : "");
    } else if (op == Op::kDot) {
      graph.Dot(views.at(0), views.at(1));
    } else if (op == Op::kGather) {
      graph.Gather(std::move(views), NextTensor());
    } else if (op == Op::kScatter) {
      graph.Scatter(views.at(0), views.at(1), views.at(2));
    } else {
      const TensorArgument* tensor = input_.At(detail).tensor();
      if (tensor == nullptr) throw MalformedBytes();
      if (std::cmp_greater_equal(detail, input_.arguments.size())) graph.BeginBackward();
      graph.Argument(detail, tensor->values.type, tensor->values.shape);
    }
  }

  // 0 for None, 1 if PyTorch has computed it, or else 2; then its type, and its view if it has one.
  std::optional<Expected> NextResult() {
    const int64_t form = NextBelow(3);
    if (form == 0) return std::nullopt;
    Expected expected{.type = NextType()};
    if (form == 1) expected.shape = expected.computed.emplace(NextTensor()).shape;
    if (NextBelow(2) != 0 || form == 2) {
      expected.view = NextView();
      reference_.graph.Check(*expected.view);
      if (form == 2) expected.shape = expected.view->shape;
      if (expected.view->shape != expected.shape) throw MalformedBytes();
    }
    return expected;
  }

  const Input& input_;
  std::vector<int64_t> words_;
  std::vector<Tensor> tensors_;
  std::vector<std::string> names_;
  size_t next_word_ = 0;
  size_t next_tensor_ = 0;
  size_t next_name_ = 0;
  Reference reference_;
};

[[noreturn]] void Refuse(const std::exception& error) {
  throw Unsupported(std::string("the reference's recording cannot be read: ") + error.what());
}

}  // namespace

Reference ReadRecording(std::span<const std::byte> recording, const Input& input) {
  try {
    return RecordingReader(recording, input).Read();
  } catch (const MalformedBytes& error) {
    Refuse(error);
  } catch (const std::logic_error& error) {
    Refuse(error);
  }
}

}  // namespace kwitness::inline oracles
