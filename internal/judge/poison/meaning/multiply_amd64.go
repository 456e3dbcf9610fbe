//go:build !purego

package meaning

import "golang.org/x/sys/cpu"

// multiply gives the sums of [multiplyPortable].
func multiply(sums []int32, weights string, in []int16, length, stride int) {
	if !cpu.X86.HasAVX2 {
		multiplyPortable(sums, weights, in, length, stride)
		return
	}
	// The assembly checks no bounds.
	_, _ = weights[len(sums)/batch*length-1], in[(batch-1)*stride+length-1]
	multiplyAVX2(sums, weights, in, length, stride)
}

//go:noescape
func multiplyAVX2(sums []int32, weights string, in []int16, length, stride int)
