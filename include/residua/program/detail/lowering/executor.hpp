// The part of a compiled program that depends on its operators and its lowering.
#pragma once

#include <cuda_runtime_api.h>

#include <any>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cuda/stream_ref>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <residua/program/detail/analysis/arguments.hpp>
#include <residua/program/detail/analysis/checks.hpp>
#include <residua/program/detail/language/memory.hpp>
#include <residua/program/target.hpp>

namespace residua::program::detail {

struct plan_summary {
  lowering form;
  std::string explanation;
  std::size_t workspace_bytes = 0;
  std::uint32_t capacity = UINT32_MAX;
  std::vector<cudaGraph_t> graphs{};
};

template <class Side, class Operator>
void require_product() {
  constexpr bool has_product = row_operator<Operator> || enqueued_operator<Operator, Side>;
  static_assert(has_product,
                "an operator needs row(i, x), or apply(x, y, side) for the side that it is compiled for");
}

template <class... Symbols, class... Operators>
constexpr bool has_only_row_operators(const record<field<Symbols, Operators>...>* /*operators*/) {
  return (row_operator<Operators> && ...);
}

template <class Side, class Operator>
listed_operator list_operator(std::string_view name, const Operator& A) {
  require_product<Side, Operator>();
  listed_operator listed{name, A.rows(), A.columns(), !row_operator<Operator>, 0, ""};
  if constexpr (requires { A.bytes_read(); }) {
    listed.bytes = A.bytes_read();
  } else if constexpr (requires { A.bytes(); }) {
    listed.bytes = A.bytes();
  }
  if constexpr (requires { A.explain(); }) listed.explanation = A.explain();
  return listed;
}

inline std::string explain_operators(std::span<const listed_operator> operators) {
  std::string lines;
  for (const listed_operator& A : operators) {
    if (!A.explanation.empty()) lines.append(A.name).append(": ").append(A.explanation).append("\n");
  }
  return lines;
}

inline std::string explain_columns(std::size_t columns, lowering form) {
  if (columns == 1) return "";
  return "Columns: " + std::to_string(columns) +
         (form == lowering::persistent ? ", one after another.\n"
                                       : ", in lockstep. They share the passes of innermost loops.\n");
}

template <class Operator, class Side>
auto open_operator([[maybe_unused]] std::string_view name, [[maybe_unused]] const Operator& A,
                   [[maybe_unused]] Side side) {
  if constexpr (requires { A.open(side); }) {
    try {
      return A.open(side);
    } catch (const usage_error& refusal) {
      refuse(in_quotes(name) + ": " + refusal.what());
    }
  } else {
    return nullptr;
  }
}

template <class Program>
class executor {
 public:
  executor() = default;
  executor(const executor&) = delete;
  executor& operator=(const executor&) = delete;
  virtual ~executor() = default;

  [[nodiscard]] virtual const plan_summary& summary() const = 0;
  /// None on the host.
  [[nodiscard]] virtual std::optional<cuda::stream_ref> stream() const { return std::nullopt; }
  virtual void use_stream(optional_stream /*stream*/) {}
  /// `operators` is a record as from `collect_operators`. A failure changes nothing.
  virtual void rebind(const std::any& /*operators*/) {
    refuse("what is compiled for this target cannot be rebound");
  }
  /// Returns the final state if the launch has already ended, and has one column.
  virtual std::optional<state<Program>> launch(const arguments<Program>& given, std::uint64_t number) = 0;
  /// Waits for the stream, and returns each column's state after the last launch that ran.
  [[nodiscard]] virtual std::vector<state<Program>> fetch() const = 0;

  /// The two halves of a launch within another program's; see nested_launch.hpp. The stream is the caller's,
  /// and none on the host. The first opens the operators for as long as its result lives.
  [[nodiscard]] virtual std::shared_ptr<const void> hold_operators(
      std::optional<cuda::stream_ref> /*stream*/) const {
    refuse("what is compiled for this target cannot be an operator");
  }
  virtual void run_nested(const state<Program>& /*initial*/, std::optional<cuda::stream_ref> /*stream*/) {}

  [[nodiscard]] std::uint64_t next_launch_number() { return ++launches_; }

 private:
  std::atomic<std::uint64_t> launches_ = 0;
};

/// A checked program, with its operators and the lengths of everything.
template <class Program, class Operators>
class prepared {
 public:
  /// Completes the lengths of `vectors` too.
  template <class Side>
  prepared(const Program& given_text, Operators given_operators, std::span<bound_vector> vectors, Side side,
           std::size_t column_count = 1)
      : text(given_text),
        columns(column_count),
        operators(std::move(given_operators)),
        fixed{{}, kernel_views_of(operators)},
        listed_(list<Side>(operators_t<Program>{})) {
    std::vector<listed_pass> passes;
    for_each_pass(text, [&]<class Pass>(Pass& stage) { passes.push_back({&uses_of<Pass>, &stage.length}); });
    check_program(passes, list_symbols(symbols_t<Program>{}), listed_);
    lengths table;
    infer_lengths(table, vectors, columns, passes, listed_);
    for_each_type(scratch_t<Program>{}, [&]<class Symbol>(Symbol /*symbol*/) {
      get<Symbol>(fixed.scratch).size = table.of(Symbol::name).value_or(0);
    });
    check_vectors(vectors, side);
    static_cast<void>(open_operators(side));
  }

  /// The same program and scratch with other operators.
  template <class Side>
  prepared(const prepared& earlier, const std::any& given_operators, Side side)
      : text(earlier.text),
        columns(earlier.columns),
        operators(of_own_type(given_operators)),
        fixed{earlier.fixed.scratch, kernel_views_of(operators)},
        listed_(list<Side>(operators_t<Program>{})) {
    const auto size = [](const listed_operator& A) {
      return std::to_string(A.rows) + " x " + std::to_string(A.columns);
    };
    for (std::size_t k = 0; k < listed_.size(); ++k) {
      if (const std::string needed = size(earlier.listed_[k]); size(listed_[k]) != needed)
        refuse(in_quotes(listed_[k].name) + " is " + size(listed_[k]) + ", but was compiled as " + needed);
    }
    static_cast<void>(open_operators(side));
  }

  /// What the operators hold while a launch is enqueued.
  template <class Side>
  [[nodiscard]] auto open_operators(Side side) const {
    return open_each(side, operators_t<Program>{});
  }

  /// The same, with its type erased.
  template <class Side>
  [[nodiscard]] std::shared_ptr<const void> hold_operators(Side side) const {
    // NOLINTNEXTLINE(modernize-make-shared): what an operator holds need not be movable.
    return std::shared_ptr<const void>(new auto(open_operators(side)));
  }

  [[nodiscard]] std::span<const listed_operator> listed_operators() const { return listed_; }

  Program text;
  std::size_t columns;
  Operators operators;
  bindings<Program, Operators> fixed;  ///< Of the first column.

 private:
  static Operators of_own_type(const std::any& given) {
    const auto* const found = std::any_cast<Operators>(&given);
    if (found == nullptr) refuse("new operators must have the types that it was compiled with");
    return *found;
  }

  template <class... Symbols>
  static use_list list_symbols(type_set<Symbols...> /*symbols*/) {
    return use_table<type_set<use<Symbols, access::read>...>>;
  }

  template <class Side, class... Symbols>
  [[nodiscard]] std::vector<listed_operator> list(type_set<Symbols...> /*symbols*/) const {
    return {list_operator<Side>(Symbols::name, get<Symbols>(operators))...};
  }

  template <class Side, class... Symbols>
  [[nodiscard]] auto open_each([[maybe_unused]] Side side, type_set<Symbols...> /*symbols*/) const {
    return record<field<Symbols, decltype(open_operator({}, get<Symbols>(operators), side))>...>{
        {open_operator(Symbols::name, get<Symbols>(operators), side)}...};
  }

  std::vector<listed_operator> listed_;
};

template <class Side, class Program, class... Given>
auto prepare(const Program& text, Side side, arguments<Program>& bound, const Given&... given) {
  (bound.bind(given), ...);
  return prepared(text, collect_operators(operators_t<Program>{}, given...), bound.vectors(), side,
                  bound.columns());
}

/// Stands for a `prepared` program in `enqueue_product`, with the bindings of any column.
template <class Operators, class Bindings>
struct prepared_column {
  const Operators& operators;
  const Bindings& fixed;
};

/// Calls the enqueued operator of a pass. Its product goes to `to` if that is given, and else to its result.
template <class Pass, class Prepared, class Side, class... Gate>
void enqueue_product([[maybe_unused]] const Prepared& ready,
                     [[maybe_unused]] value_t<typename Pass::product_type::result>* to,
                     [[maybe_unused]] Side side, [[maybe_unused]] Gate... entry) {
  using product = typename Pass::product_type;
  using matrix = std::remove_cvref_t<decltype(get<typename product::matrix>(ready.operators))>;
  if constexpr (!enqueued_operator<matrix, Side>) {
    require_product<Side, matrix>();
  } else if constexpr (joins_scratch_vectors<Pass>) {
    using T = value_t<typename product::result>;
    const elements<T> x = get<decltype(product::operand)>(ready.fixed.scratch);
    const elements<T> y = get<typename product::result>(ready.fixed.scratch);
    get<typename product::matrix>(ready.operators)
        .apply(cuda::std::span<const T>(x.data, x.size), cuda::std::span<T>(to ? to : y.data, y.size), side,
               entry...);
  }
}

}  // namespace residua::program::detail
