// One time step of a recurrent layer, after its matrix products, and the gradient of that step. All is
// float32, in dense rows: one for each sequence of the batch.
#pragma once

#include <cstdint>

namespace smolder::kernels {

enum class Cell : uint8_t { RnnTanh, RnnRelu, Gru, Lstm };

constexpr int gateCount(Cell cell) { return cell == Cell::Lstm ? 4 : cell == Cell::Gru ? 3 : 1; }

/// How many values a hidden unit saves for the backward pass, beside its gates.
constexpr int savedCount(Cell cell) { return cell == Cell::Lstm ? 2 : cell == Cell::Gru ? 1 : 0; }

struct CellStep {
  Cell cell;
  int batch;
  int hiddenSize;
  /// Where an LSTM's input, forget, cell and output gates lie in a row, or a GRU's reset, update and new
  /// ones. They count `hiddenSize` elements.
  const uint8_t* gatePositions;
  /// One a sequence, or null for all. A sequence that is not active keeps its state.
  const uint8_t* isActive;
  /// The input's share of the gates, which the forward step replaces with the gates' values.
  float* gates;
  const float* previous;
  float* next;
  /// An LSTM's previous cell state and the tanh of its next, or the hidden state's share of a GRU's new
  /// gate. May be null in the forward step.
  float* saved;
};

/// An LSTM's `cellState` is updated in place.
void cellForward(const CellStep& step, const float* fromHidden, float* cellState);

/// The step of a GRU that resets its state before the new gate's product, in two halves around that product.
/// The first takes the hidden state's share of the other two gates, and leaves the reset state in `next`.
/// The second takes the product. There is no backward step.
void gruBeforeProduct(const CellStep& step, const float* fromHidden);
void gruAfterProduct(const CellStep& step, const float* product);

struct CellGradients {
  /// Two parts of the gradient of the next hidden state: from its later users, and through the next
  /// step's product.
  const float* output;
  const float* product;
  /// The rest of it. Replaced with the same for the previous state.
  float* carried;
  /// Of an LSTM's cell state, likewise replaced.
  float* cellState;
  /// Results: of the two shares of the gates. They differ only for a GRU, and may otherwise be one buffer.
  float* fromInput;
  float* fromHidden;
};

void cellBackward(const CellStep& step, const CellGradients& gradients);

}  // namespace smolder::kernels
