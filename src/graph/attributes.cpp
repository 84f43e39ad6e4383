// Reading and writing a node's attributes.
#include "graph/call.h"

namespace smolder::graph {

const Attribute* Node::find(Key key) const {
  for (const Attribute& attribute : attributes)
    if (attribute.key == key) return &attribute;
  return nullptr;
}

const Attribute& Node::attribute(Key key) const {
  if (const Attribute* found = find(key)) return *found;
  std::string name(declarationOf(*op, key).name);
  fail(Fault::Format, "the attribute {} is missing", name.c_str());
}

double Node::number(Key key) const {
  const std::vector<double>& list = attribute(key).numbers;
  if (list.size() == 1) return list[0];
  std::string name(declarationOf(*op, key).name);
  fail(Fault::Format, "the attribute {} must be one number, but has {}", name.c_str(), list.size());
}

double Node::number(Key key, double fallback) const { return has(key) ? number(key) : fallback; }
int Node::integer(Key key) const { return clampedToInt(number(key)); }
int Node::integer(Key key, int fallback) const { return has(key) ? integer(key) : fallback; }

Numbers Node::numbers(Key key) const {
  const Attribute* found = find(key);
  return found != nullptr ? Numbers(found->numbers) : Numbers();
}

Dims Node::dims(Key key) const {
  Dims dims;
  for (const double number : numbers(key)) dims.push(clampedToInt(number));
  return dims;
}

Node& Node::set(Key key, Numbers numbers) {
  std::vector<double> copy(numbers.begin(), numbers.end());
  if (!has(key)) attributes.emplace_back().key = key;
  for (Attribute& attribute : attributes)
    if (attribute.key == key) attribute.numbers.swap(copy);
  return *this;
}

Node& Node::set(Key key, double number) { return set(key, Numbers(&number, 1)); }

Node& Node::set(Key key, const Dims& dims) {
  double list[kMaxRank];
  for (int i = 0; i < dims.size(); ++i) list[i] = dims[i];
  return set(key, Numbers(list, dims.size()));
}

Declaration declarationOf(const Operator& op, Key key) {
  for (const char* at = op.attributes; *at != '\0';) {
    const char* start = at;
    while (*at != '\0' && std::string_view(" =$@{").find(*at) == std::string_view::npos) ++at;
    const char* mark = at;
    while (*at != '\0' && *at != ' ') ++at;
    const std::string_view name(start, mark);
    if (Key(name) == key) return {name, std::string_view(mark, at)};
    if (*at == ' ') ++at;
  }
  return {};
}

}  // namespace smolder::graph
