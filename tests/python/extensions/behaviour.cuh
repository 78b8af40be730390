#pragma once

#include <torch/types.h>

torch::Tensor scale(const torch::Tensor& input, double factor);
torch::Tensor row_sum(torch::Tensor x);
int64_t count_calls();
