// The C ABI that python/kwitness/native.py loads. A process has one device and runs one case at a
// time. A function that returns bool returns false once the case has ended. Returned text is valid
// until the next call.
#pragma once

#include <cstddef>
#include <cstdint>

#pragma GCC visibility push(default)
extern "C" {

// Talking to the engine. Attaching begins a case that stands for loading the user's code.
// It returns the SM count to load under.
int kw_attach(int doorbell, int memory, int capability);
// An allocation that fails where nothing catches it is then reported there, and is no crash.
void kw_set_last_words(int socket);
// For a fork of a runner that has loaded, but not yet answered. Returns the same.
int kw_reattach(int doorbell, int memory);
const char* kw_describe_gpu(int capability);
void kw_set_phase(int phase);
void kw_set_loaded(const char* json);
// Sends the current case's reply, waits for the next case and describes it. Null at the end.
const char* kw_exchange();
// Begins the current case again. What it has reached and built so far is kept.
void kw_restart_case();

// Running kernels with no engine.
void kw_begin_case(int fill, uint32_t schedule_seed, int sm_count, int64_t size, bool ptx);
const char* kw_describe_reply();
void kw_finish_case();

// Under `kwitness run`. See engine/runner/device/run_log.h. The first begins a case and describes
// the run, or gives null if that is over. The last describes why the case has stopped, or gives
// null.
const char* kw_watch(const char* test, int pass);
bool kw_is_crowded();
void kw_begin_watched_launch(const char* json);
bool kw_end_watched_launch();
bool kw_was_just_written(const void* address);
void kw_forget_poison(void* base);
// As in device/host_poison.h, with a view as in kw_add_returned. The first gives false, and writes
// nothing, if every element holds data. Its `contents` may be null.
bool kw_read_contents(const char* dtype, const void* first, size_t rank, const int64_t* layout,
                      void* contents);
void kw_clear_taints(const char* dtype, const void* first, size_t rank, const int64_t* layout,
                     const bool* chosen);
void kw_poison_elements(const char* dtype, const void* first, size_t rank, const int64_t* layout,
                        const bool* chosen, const char* file, int line);
// Gives the kind of the view's suspect, if it has one, and keeps that under `number` for this case.
const char* kw_find_suspect(size_t number, const char* dtype, const void* first, size_t rank,
                            const int64_t* layout);
bool kw_blame(size_t number, const char* file, int line, int doubt);
const char* kw_note_stop();

// Arguments and memory.
bool kw_place_argument(size_t argument, void* storage);
void kw_copy_argument(size_t argument, void* dense);
void kw_poison(void* base, size_t size);
bool kw_add_storage(void* base, size_t size, bool fresh);
// For a poisoned storage that outlives this case, until it is freed. See unwritten_bytes.h.
void kw_keep_poison(void* base, size_t size, bool holds_integers);
void kw_drop_poison(void* base);
void* kw_reserve_addresses(size_t size);
bool kw_add_unbacked_storage(void* base, size_t size, uint64_t pattern);

// Kernels. Each argument is 8 bytes, a double where `formats` has 'd' and otherwise an integer.
void* kw_load_kernel(const char* ttir, const char* library_folder);
// What one of its programs takes of an SM. 0 for what has not been measured.
void kw_set_needs(void* kernel, int warps, int registers, int shared_bytes, bool cooperative);
// Gives it PTX to run as. Returns why the interpreter cannot run that, or else an empty text.
const char* kw_load_ptx(void* kernel, const char* ptx, const char* entry,
                        const char* library_folder, int warps, int shared_bytes,
                        int other_capability);
// The next launch may start before the last one has ended. See races/launch_overlap.h.
void kw_allow_overlap();
bool kw_launch(void* kernel, int64_t x, int64_t y, int64_t z, const char* formats,
               const void* arguments, const char* file, int line);

// Compiled libraries that are linked to the stand-in CUDA runtime. See python_host.h.
bool kw_can_run_library(const void* function);
bool kw_begin_library_call(const char* file, int line);
bool kw_end_library_call();
// `library_folders` has one on each line. An extension's call ends as any library's does.
bool kw_add_extension(const char* library, const char* library_folders, int capability);
bool kw_begin_extension_call(const char* file, int line);
// "LINE FILE", for the last exception that an extension threw.
const char* kw_thrown_at();
// The address that kernels have for a byte of a known storage. The host cannot follow it.
uint64_t kw_device_address(const void* host);
// Gives the base, the size and the offset of the storage that an address is in, if there is one.
bool kw_locate_storage(uint64_t address, int64_t* place);

// torch's streams and events. See torch_streams.h. `layout` is as in kw_add_returned.
void kw_record_event(uint64_t event, uint64_t stream);
void kw_wait_for_event(uint64_t stream, uint64_t event);
void kw_host_waits_for_event(uint64_t event);
void kw_host_waits_for_all();
bool kw_begin_work(int worker, uint64_t stream, const char* name, const char* file, int line);
void kw_note_access(const void* first, int element_size, size_t rank, const int64_t* layout,
                    const bool* chosen, int use);
bool kw_end_work();

// Code that has its own copy of CUDA, or asks for the driver. See stray_calls.h. The last two are
// CuPy's allocator.
void kw_start_driver(int capability, void* answerer);
void kw_stop_answering();
void kw_adopt_loaded_files();
void kw_redirect(void* function, const char* name);
uint64_t kw_pool_allocate(void* unused, size_t size, int device);
void kw_pool_free(void* unused, uint64_t pointer, int device);

// A real GPU, in place of checked memory and the interpreter. The next two are torch's allocator.
bool kw_gpu_start();
uint64_t kw_gpu_allocate(size_t size, int device, void* stream);
void kw_gpu_free(uint64_t block, size_t size, int device, void* stream);
// What is allocated between these two calls reaches the GPU in one copy.
void kw_gpu_hold_uploads();
bool kw_gpu_upload_arguments();
bool kw_gpu_place_argument(size_t argument, uint64_t block);
// Gives the number by which it is launched. The flags tell what its PTX may not show.
size_t kw_gpu_add_kernel(const char* ptx, bool multiplies_matrices, bool adds_16_bit_atomics);
void kw_gpu_note_tf32();
bool kw_gpu_begin_launch(size_t kernel, int64_t x, int64_t y, int64_t z, const char* file,
                         int line);
bool kw_gpu_settle();
void* kw_gpu_mirror(uint64_t address);

// What the launcher did. A comparison is four integers: site, op, left and right.
void kw_add_feedback(const uint32_t* features, size_t feature_count, const int64_t* comparisons,
                     size_t comparison_count);
void kw_add_float_comparison(uint32_t site, int op, double left, double right);
void kw_add_line(const char* file, int line, bool ran);
void kw_add_tuning(const char* kernel, const char* winner, uint32_t configs, bool narrowed);
// These two fill in Reply::builds.
void kw_add_variant(int64_t variant, int64_t specialization);
void kw_add_build(uint64_t work, const char* skip);
void kw_warn_of_stale_kernel(const char* parameter, int multiple, bool is_pointer, const char* file,
                             int line);
void kw_add_sm_count_read();
int kw_sm_count_reads();  // In this case.

// For torch's own ops in a wide run. See engine/machine/memory/wide_memory.h. The storages must be
// known, `layout` is as in kw_add_returned, and `floats` are row-major.
bool kw_narrows(const char* file, int line);
bool kw_read_wide(const char* dtype, const void* first, size_t rank, const int64_t* layout,
                  void* floats);
bool kw_write_wide(const char* dtype, void* first, size_t rank, const int64_t* layout,
                   const float* floats);
void kw_mark_exact(const void* base, size_t size);
void kw_require_exact(const void* base, size_t size);

// For a task's solution. An access is one of a kernel's, and they are numbered in order.
uint32_t kw_next_access();
bool kw_is_written_since(const void* base, uint32_t access);
void kw_skip_launches(bool skips);
int64_t kw_launches();  // Those that were skipped too.
uint64_t kw_kernel_work();
// In a huge case: follows extents from now on, as engine/machine/memory/extents.h says.
void kw_follow_extents(bool runs_all);
const char* kw_extents();  // As DescribeExtents.
void kw_set_task_facts(const char* json);

// How the case went. A null `dtype` is None. `layout` is the shape, then the strides.
bool kw_add_returned(const char* dtype, const void* first, size_t rank, const int64_t* layout);
bool kw_collect_arguments();  // What is returned after this is a gradient.
bool kw_refuse_changes();
// These two copy a result's bytes in row-major order, and later compare it with that copy.
void kw_copy_result(const char* dtype, const void* first, size_t rank, const int64_t* layout,
                    void* copy);
bool kw_refuse_changed_result(const char* dtype, const void* first, size_t rank,
                              const int64_t* layout, const void* copy, const char* name,
                              const char* culprit);
void kw_add_differentiable(uint32_t result);
void kw_set_recording(const void* bytes, size_t size);
void kw_set_transcript(const char* text);
void kw_end_case(const char* stop_json);
}
#pragma GCC visibility pop
