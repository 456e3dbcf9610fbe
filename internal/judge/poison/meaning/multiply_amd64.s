//go:build !purego

#include "textflag.h"

// func multiplyAVX2(sums []int32, weights string, in []int16, length, stride int)
TEXT ·multiplyAVX2(SB), NOSPLIT, $0-80
	MOVQ sums_base+0(FP), DI
	MOVQ sums_len+8(FP), BX
	SHRQ $2, BX                // rows of weights
	MOVQ weights_base+24(FP), SI
	MOVQ length+64(FP), CX
	MOVQ stride+72(FP), DX
	MOVQ in_base+40(FP), R8    // R8 to R11 are the four inputs
	LEAQ (R8)(DX*2), R9
	LEAQ (R9)(DX*2), R10
	LEAQ (R10)(DX*2), R11

row:
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	VPXOR Y2, Y2, Y2
	VPXOR Y3, Y3, Y3
	XORQ  AX, AX

block:
	VPMOVSXBW (SI)(AX*1), Y4
	VPMADDWD  (R8)(AX*2), Y4, Y5
	VPMADDWD  (R9)(AX*2), Y4, Y6
	VPMADDWD  (R10)(AX*2), Y4, Y7
	VPMADDWD  (R11)(AX*2), Y4, Y8
	VPADDD    Y5, Y0, Y0
	VPADDD    Y6, Y1, Y1
	VPADDD    Y7, Y2, Y2
	VPADDD    Y8, Y3, Y3
	ADDQ      $16, AX
	CMPQ      AX, CX
	JLT       block

	// Each of Y0 to Y3 becomes one sum.
	VPHADDD      Y1, Y0, Y0
	VPHADDD      Y3, Y2, Y2
	VPHADDD      Y2, Y0, Y0
	VEXTRACTI128 $1, Y0, X1
	VPADDD       X1, X0, X0
	VMOVDQU      X0, (DI)
	ADDQ         $16, DI
	ADDQ         CX, SI
	DECQ         BX
	JNZ          row

	VZEROUPPER
	RET
