// Package acceptance holds the tests that run the real CLI against real nodes,
// named after what an operator does, and the benchmarks.
package acceptance
