// Host code that leans on torch's C++ API. test_behaviour.py says what each function should give.
#include <torch/extension.h>

#include "behaviour.cuh"

using torch::Tensor;
using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

auto facts(const Tensor& x) {
  return std::make_tuple(x.sizes().vec(), x.strides().vec(), x.numel(), x.size(-1),
                         x.storage_offset(), x.is_contiguous(), x.is_cuda(), x.element_size(),
                         x.is_floating_point(), x.scalar_type(), x.device().str());
}

std::vector<Tensor> arithmetic(Tensor x, const Tensor& w) {
  using namespace torch::indexing;
  Tensor changed = x.clone();
  changed[0] = 7;
  changed += 1;
  changed.index_put_({Slice(1, None), 0}, 2.5).mul_(w[0][0]);
  Tensor product = at::empty({x.size(0), w.size(0)}, x.options());
  at::mm_out(product, x, w.t());
  return {2 - x * x / 3,
          x.sum(1),
          x.var(0),
          torch::softmax(x, -1).mean({-2, -1}, true),
          std::get<1>(x.max(1)),
          torch::cat({x, w}).slice(0, 1, 5, 2),
          x.index({"...", Slice(None, None, 2)}),
          torch::conv1d(x.unsqueeze(0), w.view({-1, x.size(0), 2}), {}, 1, 1),
          (x > 0).to(torch::kInt32),
          x.to(w.options().dtype(at::kDouble)),
          changed,
          product};
}

std::vector<Tensor> made(const Tensor& x) {
  return {torch::zeros({2}),
          torch::ones({2}, x.options()),
          torch::full({2}, 3, torch::dtype(torch::kInt64).device(x.device())),
          torch::tensor({1, 2}, torch::kInt32).cuda(),
          torch::arange(2, x.options()),
          x.cpu(),
          x.to(torch::kCPU).to(x.device()),
          Tensor()};
}

double sum_on_host(const Tensor& x) {
  const Tensor copy = x.cpu();
  const auto values = copy.accessor<float, 1>();
  double sum = 0;
  for (const auto i : c10::irange(values.size(0))) sum += values[i];
  return sum;
}

std::string echo(int n, float x, bool flag, at::IntArrayRef sizes, std::tuple<int, int> pair,
                 std::optional<Tensor> maybe, const std::string& word) {
  return c10::str(n, " ", x, " ", flag, " ", sizes, " ", std::get<1>(pair), " ", maybe.has_value(),
                  " ", word);
}

void fail(const Tensor& x, const std::string& how) {
  TORCH_CHECK(how != "check", "got ", x.sizes(), " of ", x.scalar_type(), " and ", x.dtype());
  TORCH_CHECK_VALUE(how != "value", "a bad value");
  if (how == "axis") x.size(2);
  if (how == "type") x.data_ptr<int>();
  if (how == "rank") x.accessor<float, 3>();
  if (how == "op") x.view({5});
  if (how == "vector") std::vector<int>().at(0);
}

bool catches(const Tensor& x) {
  try {
    x.view({5});
  } catch (const c10::Error&) {
    return true;
  }
  return false;
}

struct Scale : torch::autograd::Function<Scale> {
  static Tensor forward(AutogradContext* context, const Tensor& x, double factor, const Tensor& w) {
    context->saved_data["factor"] = factor;
    context->save_for_backward({x, w});
    return scale(x, factor) * w;
  }
  static variable_list backward(AutogradContext* context, variable_list upstream) {
    const double factor = context->saved_data["factor"].toDouble();
    const variable_list saved = context->get_saved_variables();
    return {scale(upstream[0] * saved[1], factor), Tensor(),
            context->needs_input_grad(1) ? upstream[0] * scale(saved[0], factor) : Tensor()};
  }
};

void scale_into(Tensor& out, const Tensor& x, double factor) { out.copy_(scale(x, factor)); }

TORCH_LIBRARY(behaviour, m) {
  m.def("scale(Tensor x, float factor=3.0) -> Tensor");
  m.def("scale_into(Tensor(a!) out, Tensor x, *, float factor) -> ()");
  m.impl("scale_into", torch::kCUDA, &scale_into);
  m.def("row_sum", row_sum);
}

TORCH_LIBRARY_IMPL(behaviour, CUDA, m) { m.impl("scale", &scale); }

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.attr("answer") = 42;
  m.def("scale", &scale, "y = x * factor", py::arg("x"), py::arg("factor") = 2.0);
  m.def("row_sum", &row_sum, py::call_guard<py::gil_scoped_release>());
  m.def("count_calls", &count_calls);
  m.def("facts", &facts).def("arithmetic", &arithmetic).def("made", &made);
  m.def("sum_on_host", &sum_on_host).def("echo", &echo).def("fail", &fail).def("catches", &catches);
  m.def("kind", [](double) { return "double"; });
  m.def("kind", [](int) { return "int"; });
  m.def("scale_with_grad",
        [](const Tensor& x, double factor, const Tensor& w) { return Scale::apply(x, factor, w); });
}
