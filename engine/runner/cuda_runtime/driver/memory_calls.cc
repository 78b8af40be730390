// The driver API's calls that allocate, copy, fill and describe memory.
#include <cstring>
#include <string>

#include "engine/core/errors.h"
#include "engine/runner/cuda_runtime/calls.h"
#include "engine/runner/cuda_runtime/driver/contexts.h"

namespace kwitness::cuda {
namespace {

Needs NeedsOf(Handle stream) {
  return NeedsOfStream(stream == kSynchronous ? kLegacyStream : stream);
}

Error DriverCopy(const Transfer& transfer, Rows from, Direction direction, Handle stream) {
  return AsDriverCall(NeedsOf(stream),
                      [&] { return ServeCopy(transfer, from, direction, stream); });
}

Error DriverFill(Transfer transfer, uint32_t value, size_t value_size, Handle stream) {
  if (transfer.to.first % value_size != 0) return kInvalidValue;
  transfer.width *= value_size;
  return AsDriverCall(NeedsOf(stream),
                      [&] { return ServeFill(transfer, value, stream, value_size); });
}

Error DriverFree(Address pointer, Space space, const char* function) {
  return AsDriverCall(Needs::kInit, [&] { return ServeFree(pointer, space, function); });
}

// CUDA_MEMCPY2D
struct PlaneCopy {
  struct Side {
    enum Type : int { kHost = 1, kArray = 3 };

    size_t x, y;
    Type type;
    Address host, device, array;
    size_t pitch;

    Rows Start() const { return {(type == kHost ? host : device) + y * pitch + x, pitch}; }
  };

  Side from;
  Side to;
  size_t width, height;
};

// By CUpointer_attribute. False if there is no such attribute, or the pointer has none.
bool DescribePointer(Runtime& runtime, void* data, int attribute, Address pointer) {
  const Place place = runtime.device.memory().Locate(pointer);
  const bool is_known = place.Holds(0) && !place.allocation->storage.freed_at;
  const Space space = runtime.heap.SpaceOf(pointer);
  const bool is_managed = space == Space::kManaged || space == Space::kManagedVariable;
  const bool is_host = space != Space::kDevice && !is_managed;
  const Address start = pointer - place.offset;
  const auto give = [&](auto value) {
    if (!is_known) value = {};
    std::memcpy(data, &value, sizeof value);
    return is_known;
  };
  switch (attribute) {
    case 1:  // CONTEXT
      return give(CurrentContext());
    case 2:  // MEMORY_TYPE
      return give(is_host ? 1 : 2);
    case 3:  // DEVICE_POINTER
      return give(pointer);
    case 4:  // HOST_POINTER
      return give(space == Space::kDevice ? 0 : pointer) && space != Space::kDevice;
    case 7:  // BUFFER_ID
      return give(start);
    case 8:  // IS_MANAGED
      return give(is_managed ? 1 : 0);
    case 9:  // DEVICE_ORDINAL
      return give(0);
    case 11:  // RANGE_START_ADDR
      return give(start);
    case 12:  // RANGE_SIZE
      return give(is_known ? place.allocation->storage.size : 0);
    case 13:  // MAPPED
      return give(true);
    case 17:  // MEMPOOL_HANDLE
      return give(Handle{runtime.heap.IsPooled(start) ? 1U : 0U});
    default:
      throw Unsupported("it asks for pointer attribute " + std::to_string(attribute) +
                        ", which kwitness does not model");
  }
}

}  // namespace

// Defines NAME and NAME_ptds from the asynchronous form, and gives that its _ptsz too.
#define KWITNESS_COPY(name, version, direction)                                     \
  KWITNESS_EXPORT Error name##Async##version(Address to, Address from, size_t size, \
                                             Handle stream) {                       \
    return DriverCopy({#name, {to}, size}, {from}, Direction::direction, stream);   \
  }                                                                                 \
  KWITNESS_EXPORT Error name##version(Address to, Address from, size_t size) {      \
    return name##Async##version(to, from, size, kSynchronous);                      \
  }                                                                                 \
  KWITNESS_ALIAS(name##Async##version, _ptsz);                                      \
  KWITNESS_ALIAS(name##version, _ptds)

KWITNESS_COPY(cuMemcpy, , kDefault);
KWITNESS_COPY(cuMemcpyHtoD, _v2, kHostToDevice);
KWITNESS_COPY(cuMemcpyDtoH, _v2, kDeviceToHost);
KWITNESS_COPY(cuMemcpyDtoD, _v2, kDeviceToDevice);

#define KWITNESS_FILLS(bits)                                                                     \
  KWITNESS_EXPORT Error cuMemsetD2D##bits##Async(Address to, size_t pitch, uint##bits##_t value, \
                                                 size_t width, size_t height, Handle stream) {   \
    return DriverFill({"cuMemsetD2D" #bits, {to, pitch}, width, height}, value, sizeof value,    \
                      stream);                                                                   \
  }                                                                                              \
  KWITNESS_EXPORT Error cuMemsetD2D##bits##_v2(Address to, size_t pitch, uint##bits##_t value,   \
                                               size_t width, size_t height) {                    \
    return cuMemsetD2D##bits##Async(to, pitch, value, width, height, kSynchronous);              \
  }                                                                                              \
  KWITNESS_EXPORT Error cuMemsetD##bits##Async(Address to, uint##bits##_t value, size_t count,   \
                                               Handle stream) {                                  \
    return DriverFill({"cuMemsetD" #bits, {to}, count}, value, sizeof value, stream);            \
  }                                                                                              \
  KWITNESS_EXPORT Error cuMemsetD##bits##_v2(Address to, uint##bits##_t value, size_t count) {   \
    return cuMemsetD##bits##Async(to, value, count, kSynchronous);                               \
  }                                                                                              \
  KWITNESS_ALIAS(cuMemsetD2D##bits##Async, _ptsz);                                               \
  KWITNESS_ALIAS(cuMemsetD2D##bits##_v2, _ptds);                                                 \
  KWITNESS_ALIAS(cuMemsetD##bits##Async, _ptsz);                                                 \
  KWITNESS_ALIAS(cuMemsetD##bits##_v2, _ptds)

KWITNESS_FILLS(8);
KWITNESS_FILLS(16);
KWITNESS_FILLS(32);

KWITNESS_EXPORT Error cuMemcpy2DAsync_v2(const PlaneCopy* copy, Handle stream) {
  if (copy->from.type == PlaneCopy::Side::kArray || copy->to.type == PlaneCopy::Side::kArray) {
    return Lacks("cuMemcpy2D on an array");
  }
  return DriverCopy({"cuMemcpy2D", copy->to.Start(), copy->width, copy->height}, copy->from.Start(),
                    Direction::kDefault, stream);
}
KWITNESS_ALIAS(cuMemcpy2DAsync_v2, _ptsz);
KWITNESS_EXPORT Error cuMemcpy2D_v2(const PlaneCopy* copy) {
  return cuMemcpy2DAsync_v2(copy, kSynchronous);
}
KWITNESS_ALIAS(cuMemcpy2D_v2, _ptds);
KWITNESS_EXPORT Error cuMemcpy2DUnaligned_v2(const PlaneCopy* copy) { return cuMemcpy2D_v2(copy); }
KWITNESS_ALIAS(cuMemcpy2DUnaligned_v2, _ptds);

KWITNESS_EXPORT Error cuMemAlloc_v2(Address* pointer, size_t size) {
  return AsDriverCall(Needs::kContext,
                      [&] { return size == 0 ? kInvalidValue : cudaMalloc(pointer, size); });
}

KWITNESS_EXPORT Error cuMemFree_v2(Address pointer) {
  return DriverFree(pointer, Space::kDevice, "cuMemFree");
}
KWITNESS_EXPORT Error cuMemFreeHost(Address pointer) {
  return DriverFree(pointer, Space::kPinned, "cuMemFreeHost");
}
KWITNESS_EXPORT Error cuMemHostUnregister(Address pointer) {
  return DriverFree(pointer, Space::kRegistered, "cuMemHostUnregister");
}

KWITNESS_EXPORT Error cuMemGetAddressRange_v2(Address* start, size_t* size, Address pointer) {
  return ServeDriver(Needs::kContext, [&](Runtime& runtime) {
    const Place place = runtime.device.memory().Locate(pointer);
    if (!place.Holds(1)) return kNotFound;
    Give(start, pointer - place.offset);
    return Give(size, place.allocation->storage.size);
  });
}

KWITNESS_EXPORT Error cuPointerGetAttribute(void* data, int attribute, Address pointer) {
  return ServeDriver(Needs::kInit, [&](Runtime& runtime) {
    return DescribePointer(runtime, data, attribute, pointer) ? kSuccess : kInvalidValue;
  });
}

// This form gives zeros for a pointer that CUDA does not know.
KWITNESS_EXPORT Error cuPointerGetAttributes(unsigned count, const int* attributes, void** data,
                                             Address pointer) {
  return ServeDriver(Needs::kInit, [&](Runtime& runtime) {
    for (unsigned i = 0; i < count; ++i) DescribePointer(runtime, data[i], attributes[i], pointer);
    return kSuccess;
  });
}

KWITNESS_EXPORT Error cuPointerSetAttribute() { return kSuccess; }

}  // namespace kwitness::cuda
