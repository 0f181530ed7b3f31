#include "textflag.h"

#define FMA(y) VFMADD231PS Y14, Y15, y

// func fusedLoop(rounds int)
TEXT ·fusedLoop(SB), NOSPLIT, $0-8
	MOVQ rounds+0(FP), CX
	VZEROALL

loop:
	FMA(Y0); FMA(Y1); FMA(Y2); FMA(Y3); FMA(Y4); FMA(Y5)
	FMA(Y6); FMA(Y7); FMA(Y8); FMA(Y9); FMA(Y10); FMA(Y11)
	DECQ CX
	JNZ  loop
	VZEROUPPER
	RET
