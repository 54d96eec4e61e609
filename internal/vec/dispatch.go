package vec

//go:generate go run -C gen . -out ../avx2_amd64.s -stubs ../avx2_amd64.go -pkg vec

// Covariances sets dst[j] to the covariance of column j of points with the first column of at.
// Both matrices have a row for each axis.
func (k *Kernel) Covariances(dst []float32, points, at Matrix) {
	if !Accelerated {
		covariancesGo(dst, k, points, at)
		return
	}
	last := len(k.Axes) - 1
	_, _ = points.Data[last*points.Stride+end(dst)], at.Data[last*at.Stride]
	covariancesAVX2(dst, &k.Constant, &k.Axes[0].Cap, len(k.Axes), &points.Data[0], points.Stride, &at.Data[0], at.Stride)
}

// Subtract sets dst to src − Σ weights[k]·rows[k]. The two may be the same slice.
func Subtract(dst, src []float32, rows Matrix, weights []float32) {
	if !Accelerated || len(weights) == 0 {
		subtractGo(dst, src, rows, weights)
		return
	}
	_, _ = src[end(dst)], rows.Data[(len(weights)-1)*rows.Stride+end(dst)]
	subtractAVX2(dst, &src[0], &rows.Data[0], rows.Stride, weights)
}

// Condition adds shift·row to mean, and takes precision·row² from variance.
func Condition(mean, variance, row []float32, shift, precision float32) {
	if !Accelerated {
		conditionGo(mean, variance, row, shift, precision)
		return
	}
	_, _ = variance[end(mean)], row[end(mean)]
	conditionAVX2(mean, &variance[0], &row[0], shift, precision)
}

// Improvements sets dst[j] to weight[j] times the [Improvement] at j with its variance multiplied by widen,
// and returns the first index of the greatest.
func Improvements(dst, mean, variance, weight []float32, best, widen float32) int {
	if !Accelerated {
		return improvementsGo(dst, mean, variance, weight, best, widen)
	}
	last := end(dst)
	_, _, _ = mean[last], variance[last], weight[last]
	return improvementsAVX2(dst, &mean[0], &variance[0], &weight[0], best, widen)
}

// end returns the last index that a kernel touches, for the bounds checks that assembly lacks.
func end(dst []float32) int {
	last := Pad(len(dst)) - 1
	_ = dst[last]
	return last
}
