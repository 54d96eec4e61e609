//go:build !amd64 || purego

package vec

// Accelerated reports whether the AVX2 forms are in use.
const Accelerated = false

// These are never called; they let the dispatch compile.
var (
	covariancesAVX2  func([]float32, *float32, *float32, int, *float32, int, *float32, int)
	subtractAVX2     func([]float32, *float32, *float32, int, []float32)
	conditionAVX2    func([]float32, *float32, *float32, float32, float32)
	improvementsAVX2 func([]float32, *float32, *float32, *float32, float32, float32) int
)
