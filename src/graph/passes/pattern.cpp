#include "graph/passes/pattern.h"

#include <cmath>

#include "graph/passes/queries.h"

namespace smolder::graph {
namespace {

constexpr int kMostArguments = 10;
constexpr char kRoot = '@';

struct Term {
  enum class Kind : uint8_t { Anything, Variable, Literal, Call, Either };

  void push(const Term* argument) { arguments[count++] = argument; }

  Kind kind;
  /// The letter that names its value, and the one whose node gives attributes. Each may be 0.
  char letter;
  char donor;
  bool isOptional;
  bool isFloat;
  uint8_t output;
  uint8_t count;
  Key name;
  /// A call's attribute has `number` too.
  Key attribute;
  /// The root's attribute without which a call is not built.
  Key condition;
  double number;
  const Term* arguments[kMostArguments];
};

bool isDigit(char letter) { return letter >= '0' && letter <= '9'; }
bool isLower(char letter) { return letter >= 'a' && letter <= 'z'; }

/// Patterns are the project's own text, so nothing here checks them.
class Parser {
 public:
  explicit Parser(const char* text) : at_(text) {}

  const Term* parse() {
    const Term* first = alternative();
    return skip('|') ? either(first, parse()) : first;
  }

 private:
  Term& add(Term::Kind kind) {
    Term& term = *terms_.emplace_back(std::make_unique<Term>());
    term.kind = kind;
    return term;
  }

  const Term* pair(Term::Kind kind, const Term* a, const Term* b) {
    Term& term = add(kind);
    term.name = "Mul";
    term.push(a);
    term.push(b);
    return &term;
  }
  const Term* either(const Term* a, const Term* b) { return pair(Term::Kind::Either, a, b); }
  const Term* product(const Term* a, const Term* b) { return pair(Term::Kind::Call, a, b); }

  bool skip(char wanted) {
    while (*at_ == ' ') ++at_;
    if (*at_ != wanted) return false;
    ++at_;
    return true;
  }

  Key word() {
    const char* start = at_;
    while (*at_ >= 'A' || *at_ == '.') {
      if (*at_ == '{') break;
      ++at_;
    }
    return Key(std::string_view(start, at_));
  }

  void number(Term& term) {
    double divisor = skip('-') ? -1 : 1;
    for (; isDigit(*at_) || *at_ == '.'; ++at_) {
      if (term.isFloat) divisor *= 10;
      if (*at_ == '.') {
        term.isFloat = true;
      } else {
        term.number = term.number * 10 + (*at_ - '0');
      }
    }
    term.number /= divisor;
  }

  const Term* alternative() {
    Term& term = add(Term::Kind::Anything);
    if (skip('_')) return &term;
    if (isDigit(*at_) || *at_ == '-') {
      term.kind = Term::Kind::Literal;
      number(term);
      return &term;
    }
    if (isLower(at_[0]) && !isLower(at_[1])) {
      term.kind = Term::Kind::Variable;
      term.letter = *at_++;
      term.isOptional = skip('?');
      if (!skip('=')) return &term;
    }
    term.kind = Term::Kind::Call;
    term.name = word();
    if (skip('#')) term.output = *at_++ - '0';
    if (skip('@')) term.donor = isLower(*at_) ? *at_++ : kRoot;
    if (skip('?')) term.condition = word();
    if (skip('{')) {
      term.attribute = word();
      skip('=');
      number(term);
      skip('}');
    }
    while (skip('(') || skip(',')) term.push(parse());
    skip(')');
    if (term.name != Key("Mul") || term.count != 3) return &term;
    const Term* const* x = term.arguments;
    return either(product(product(x[0], x[1]), x[2]),
                  either(product(product(x[0], x[2]), x[1]), product(product(x[1], x[2]), x[0])));
  }

  const char* at_;
  std::vector<std::unique_ptr<Term>> terms_;
};

/// Exporters write constants to five or more digits, and a float16 model has them rounded to 11 bits.
bool isNear(double given, double wanted, bool isFloat) {
  if (given == wanted || !isFloat) return given == wanted;
  double unit = 1;
  while (std::abs(wanted) < 1024 * unit && wanted != 0) unit /= 2;
  const double asHalf = std::rint(wanted / unit) * unit;
  return given == asHalf || (asHalf != wanted && std::abs(given - wanted) < 2e-5 * std::abs(wanted));
}

/// What is still to be matched: a list that lives on the stack, so that a failure can try another way.
struct Goal {
  const Term* term;
  Value* value;
  /// The node that has the value as an input.
  const Node* user;
  const Goal* next;
};

class Matcher {
 public:
  Matcher(Node& root, FunctionRef<Value*(Match&)> rewrite) : match_(root), rewrite_(rewrite) {}

  /// Gives the replacement, or null.
  Value* solve(const Goal* goal) {
    if (goal == nullptr) return rewrite_(match_);
    const Term& term = *goal->term;
    if (term.letter == 0) return descend(*goal);
    const uint32_t bit = 1U << (term.letter - 'a');
    if (goal->value == nullptr && !term.isOptional) return nullptr;
    if ((bound_ & bit) != 0) return match_[term.letter] == goal->value ? descend(*goal) : nullptr;
    bound_ |= bit;
    match_[term.letter] = goal->value;
    Value* found = descend(*goal);
    bound_ &= ~bit;
    match_[term.letter] = nullptr;
    return found;
  }

 private:
  Value* descend(Goal goal) {
    const Term& term = *goal.term;
    switch (term.kind) {
      case Term::Kind::Either:
        for (int i = 0; i < 2; ++i) {
          goal.term = term.arguments[i];
          if (Value* found = solve(&goal)) return found;
        }
        return nullptr;
      case Term::Kind::Literal: {
        const std::optional<double> given = scalarOf(goal.value, *goal.user);
        const bool isFit = given && isNear(*given, term.number, term.isFloat) &&
                           (!term.isFloat || isFloat(goal.value->constant.dtype()));
        return isFit ? solve(goal.next) : nullptr;
      }
      case Term::Kind::Call: return call(goal);
      default: return solve(goal.next);
    }
  }

  Value* call(const Goal& goal) {
    const Term& term = *goal.term;
    const Node* node = producerOf(goal.value, term.name);
    if (node == nullptr || node->output(term.output) != goal.value) return nullptr;
    for (size_t i = term.count; i < node->inputs.size(); ++i)
      if (node->inputs[i] != nullptr) return nullptr;
    if (term.attribute != Key() &&
        !(node->has(term.attribute) && isNear(node->number(term.attribute), term.number, term.isFloat)))
      return nullptr;
    Goal goals[kMostArguments];
    const int orders = node->is("Add") || node->is("Mul") ? 2 : 1;
    for (int order = 0; order < orders; ++order) {
      for (int i = 0; i < term.count; ++i)
        goals[i] = {term.arguments[i], node->input(i ^ order), node,
                    i + 1 < term.count ? &goals[i + 1] : goal.next};
      if (Value* found = solve(goals)) return found;
    }
    return nullptr;
  }

  Match match_;
  FunctionRef<Value*(Match&)> rewrite_;
  uint32_t bound_ = 0;
};

Value* buildTerm(const Term& term, Match& match) {
  if (term.kind == Term::Kind::Variable) return match[term.letter];
  if (term.kind != Term::Kind::Call) return nullptr;
  Values inputs;
  for (int i = 0; i < term.count; ++i) inputs.push_back(buildTerm(*term.arguments[i], match));
  const bool needsTwo = term.name == Key("Add") || term.name == Key("QuantizeLinear");
  if (inputs[0] == nullptr || (needsTwo && inputs[1] == nullptr)) return inputs[0];
  if (term.condition != Key() && match.root.integer(term.condition, 0) == 0) return inputs[0];
  Node& node = insertBefore(match.root, term.name, inputs);
  if (term.donor != 0) {
    for (const Attribute& attribute : (term.donor == kRoot ? match.root : match.node(term.donor)).attributes)
      if (!declarationOf(*node.op, attribute.key).name.empty()) node.attributes.push_back(attribute);
  }
  if (term.attribute != Key()) node.set(term.attribute, term.number);
  if (term.letter != 0) match[term.letter] = node.output();
  return node.output();
}

/// Whether a node can be the root of a match. Most cannot, and this spares them the search.
bool mayMatch(const Term& term, const Node& node) {
  if (term.kind != Term::Kind::Either) return node.is(term.name);
  return mayMatch(*term.arguments[0], node) || mayMatch(*term.arguments[1], node);
}

}  // namespace

Value* Match::build(const char* pattern) { return buildTerm(*Parser(pattern).parse(), *this); }

Value* Match::constant(Tensor tensor, const Value* source) const {
  Value* value = model().addConstant(std::move(tensor));
  if (source != nullptr) value->name = source->name;
  return value;
}

bool applyRule(Model& model, const char* pattern, FunctionRef<Value*(Match&)> rewrite) {
  Parser parser(pattern);
  const Term* term = parser.parse();
  bool hasFired = false;
  forEachNode(model.main(), [&](Node& node) {
    if (!mayMatch(*term, node) || node.output() == nullptr || node.output()->consumers.empty()) return;
    const Goal goal{term, node.output(), &node, nullptr};
    if (Value* replacement = Matcher(node, rewrite).solve(&goal)) {
      replace(node.output(), replacement);
      hasFired = true;
    }
  });
  return hasFired;
}

bool applyRules(Model& model, std::span<const Rule> rules) {
  bool hasFired = false;
  for (const Rule& rule : rules) {
    hasFired |= applyRule(model, rule.pattern, [&](Match& match) {
      return rule.rewrite != nullptr ? rule.rewrite(match) : match.build(rule.replacement);
    });
  }
  return hasFired;
}

}  // namespace smolder::graph
