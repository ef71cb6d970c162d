// Type erasure that costs the compiler less than the standard library's.
#pragma once

#include <memory>
#include <utility>

namespace latkit::detail {

template <class Signature>
class FunctionRef;

/// A parameter that refers to the caller's lambda, as C++26's std::function_ref does. It must not
/// be kept beyond the call.
template <class Result, class... Arguments>
class FunctionRef<Result(Arguments...)> {
 public:
  template <class Callable>
  FunctionRef(Callable const& callable)  // NOLINT(google-explicit-constructor)
      : callable_(&callable), call_(&call<Callable>) {}

  Result operator()(Arguments... arguments) const { return call_(callable_, arguments...); }

 private:
  template <class Callable>
  static Result call(void const* callable, Arguments... arguments) {
    return static_cast<Result>((*static_cast<Callable const*>(callable))(arguments...));
  }

  void const* callable_;
  Result (*call_)(void const*, Arguments...);
};

template <class T>
void delete_as(void const* object) {
  delete static_cast<T const*>(object);
}

/// Like std::make_shared, but all types have one kind of control block. With a kind for each, GCC
/// optimises every such type's destructor in any unit that releases any shared pointer. It does not
/// serve std::enable_shared_from_this.
template <class T, class... Arguments>
std::shared_ptr<T> share_new(Arguments&&... arguments) {
  T* const object = new T(std::forward<Arguments>(arguments)...);
  return {std::shared_ptr<void const>(static_cast<void const*>(object), &delete_as<T>), object};
}

}  // namespace latkit::detail
