#pragma once

namespace kwitness {

void Append(auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); }

}  // namespace kwitness
