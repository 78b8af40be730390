// The instructions that came with sm_90, which hopper_ops.cc lists.
#pragma once

namespace kwitness::ptx {

class Decoder;

// cp.async.bulk and cp.reduce.async.bulk, in all their forms.
void DecodeBulkCopy(Decoder& decoder);
void DecodeTensorCopy(Decoder& decoder);
// st.async and red.async.
void DecodeRemoteStore(Decoder& decoder);
void DecodeTensorMap(Decoder& decoder);
void DecodeWgmma(Decoder& decoder);

}  // namespace kwitness::ptx
