// The C++ functions that Python calls, whichever way they are bound.
#pragma once

#include <kwitness/tensor.h>

namespace kwitness {

struct Function {
  virtual ~Function() = default;
  virtual Object Call(const Object& arguments) = 0;
};

template <typename T>
T& AsLvalue(T&& value) {
  return value;
}

template <typename Callable, typename Result, typename... Parameters>
class BoundFunction : public Function {
 public:
  explicit BoundFunction(Callable callable) : callable_(std::move(callable)) {}

  Object Call(const Object& arguments) override {
    return Apply(arguments, std::index_sequence_for<Parameters...>());
  }

  // Python takes it over, and gives back something that it can call.
  Object Publish() {
    const std::string types = TypeList<Result, Parameters...>("function");
    return Ask("adopt_function", {To(uintptr_t(static_cast<Function*>(this))), To(types)});
  }

 private:
  template <size_t... I>
  Object Apply([[maybe_unused]] const Object& arguments, std::index_sequence<I...>) {
    if constexpr (std::is_void_v<Result>) {
      callable_(AsLvalue(From<Parameters>(arguments[I]))...);
      return Object::None();
    } else {
      return To(callable_(AsLvalue(From<Parameters>(arguments[I]))...));
    }
  }

  Callable callable_;
};

template <typename Result, typename... Parameters>
Object Bind(Result (*function)(Parameters...)) {
  return (new BoundFunction<decltype(function), Result, Parameters...>(function))->Publish();
}

template <typename Callable, typename Result, typename... Parameters>
Object BindCallable(Callable callable, Result (Callable::*)(Parameters...) const) {
  return (new BoundFunction<Callable, Result, Parameters...>(std::move(callable)))->Publish();
}

template <typename Callable, typename = decltype(&Callable::operator())>
Object Bind(Callable callable) {
  return BindCallable(std::move(callable), &Callable::operator());
}

// A block such as PYBIND11_MODULE's. They run in order, once the library has loaded.
struct Registration {
  explicit Registration(void (*run)()) : run(run) {
    Registration** link = &first;
    while (*link != nullptr) link = &(*link)->next;
    *link = this;
  }

  void (*run)();
  Registration* next = nullptr;

  static inline Registration* first = nullptr;
};

inline Object Failure(const char* python_type, const char* message) {
  return Object::Tuple({Object::None(), Ask("new_error", {To(python_type), To(message)})});
}

// Gives the result and the error, of which one is None. The errors are those of pybind11.
inline Object Attempt(Function* function, const Object& arguments) {
  try {
    ++epoch;
    if (function != nullptr) return Object::Tuple({function->Call(arguments), Object::None()});
    for (Registration* block = Registration::first; block != nullptr; block = block->next) {
      block->run();
    }
    return Object::Tuple({Object::None(), Object::None()});
  } catch (const Interruption& interruption) {
    return Object::Tuple({Object::None(), interruption.error});
  } catch (const TorchError& error) {
    return Object::Tuple({Object::None(), error.error});
  } catch (const c10::Error& error) {
    return Failure(error.python_type(), error.what());
  } catch (const std::bad_alloc& error) {
    return Failure("MemoryError", error.what());
  } catch (const std::out_of_range& error) {
    return Failure("IndexError", error.what());
  } catch (const std::invalid_argument& error) {
    return Failure("ValueError", error.what());
  } catch (const std::exception& error) {
    return Failure("RuntimeError", error.what());
  } catch (...) {
    return Failure("RuntimeError", "Caught an unknown exception!");
  }
}

#ifndef KWITNESS_WITHOUT_PYTHON
#define KWITNESS_ENTRY extern "C" inline __attribute__((used, visibility("default")))

// With no function, it runs the registrations.
KWITNESS_ENTRY python::Raw* kwitness_call_function(Function* function, python::Raw* arguments) {
  python::Retain(arguments);
  return Attempt(function, Object(arguments)).Share();
}

KWITNESS_ENTRY void kwitness_delete_function(Function* function) { delete function; }
#endif

}  // namespace kwitness
