// Tiles of a matrix product: up to 6 rows by 16 columns, held in registers.
// Every tile adds its terms in the same order, so tiling never changes a bit.

#include "textflag.h"
#include "go_asm.h"

// R0 c, R1 start, R2 a, R3 b, R5 depth, R6 a's row, R7 a's column, R8 the row of b and c, R9 start's row.
#define STRIDES \
	MOVD strides_depth(R4), R5; \
	MOVD strides_aRow(R4), R6; \
	MOVD strides_aCol(R4), R7; \
	MOVD strides_row(R4), R8; \
	MOVD strides_startRow(R4), R9

#define LOAD(p, q, r, s) VLD1.P (R1)(R9), [p.S4, q.S4, r.S4, s.S4]
#define STORE(p, q, r, s) VST1.P [p.S4, q.S4, r.S4, s.S4], (R0)(R8)
#define NEXTB VLD1.P (R3)(R8), [V24.S4, V25.S4, V26.S4, V27.S4]
#define TERM(at, x, p, q, r, s) \
	VLD1R.P (at)(R7), [x.S4]; \
	VFMLA   V24.S4, x.S4, p.S4; \
	VFMLA   V25.S4, x.S4, q.S4; \
	VFMLA   V26.S4, x.S4, r.S4; \
	VFMLA   V27.S4, x.S4, s.S4

// func tile6(c, start, a, b *float32, s *strides)
TEXT ·tile6(SB), NOSPLIT, $0-40
	MOVD c+0(FP), R0
	MOVD start+8(FP), R1
	MOVD a+16(FP), R2
	MOVD b+24(FP), R3
	MOVD s+32(FP), R4
	STRIDES
	ADD  R6, R2, R10
	ADD  R6, R10, R11
	ADD  R6, R11, R12
	ADD  R6, R12, R13
	ADD  R6, R13, R14
	LOAD(V0, V1, V2, V3)
	LOAD(V4, V5, V6, V7)
	LOAD(V8, V9, V10, V11)
	LOAD(V12, V13, V14, V15)
	LOAD(V16, V17, V18, V19)
	LOAD(V20, V21, V22, V23)

loop:
	NEXTB
	TERM(R2, V28, V0, V1, V2, V3)
	TERM(R10, V29, V4, V5, V6, V7)
	TERM(R11, V30, V8, V9, V10, V11)
	TERM(R12, V31, V12, V13, V14, V15)
	TERM(R13, V28, V16, V17, V18, V19)
	TERM(R14, V29, V20, V21, V22, V23)
	SUBS $1, R5
	BNE  loop

	STORE(V0, V1, V2, V3)
	STORE(V4, V5, V6, V7)
	STORE(V8, V9, V10, V11)
	STORE(V12, V13, V14, V15)
	STORE(V16, V17, V18, V19)
	STORE(V20, V21, V22, V23)
	RET

// func tile4(c, start, a, b *float32, s *strides)
TEXT ·tile4(SB), NOSPLIT, $0-40
	MOVD c+0(FP), R0
	MOVD start+8(FP), R1
	MOVD a+16(FP), R2
	MOVD b+24(FP), R3
	MOVD s+32(FP), R4
	STRIDES
	ADD  R6, R2, R10
	ADD  R6, R10, R11
	ADD  R6, R11, R12
	LOAD(V0, V1, V2, V3)
	LOAD(V4, V5, V6, V7)
	LOAD(V8, V9, V10, V11)
	LOAD(V12, V13, V14, V15)

loop:
	NEXTB
	TERM(R2, V28, V0, V1, V2, V3)
	TERM(R10, V29, V4, V5, V6, V7)
	TERM(R11, V30, V8, V9, V10, V11)
	TERM(R12, V31, V12, V13, V14, V15)
	SUBS $1, R5
	BNE  loop

	STORE(V0, V1, V2, V3)
	STORE(V4, V5, V6, V7)
	STORE(V8, V9, V10, V11)
	STORE(V12, V13, V14, V15)
	RET

// func tile3(c, start, a, b *float32, s *strides)
TEXT ·tile3(SB), NOSPLIT, $0-40
	MOVD c+0(FP), R0
	MOVD start+8(FP), R1
	MOVD a+16(FP), R2
	MOVD b+24(FP), R3
	MOVD s+32(FP), R4
	STRIDES
	ADD  R6, R2, R10
	ADD  R6, R10, R11
	LOAD(V0, V1, V2, V3)
	LOAD(V4, V5, V6, V7)
	LOAD(V8, V9, V10, V11)

loop:
	NEXTB
	TERM(R2, V28, V0, V1, V2, V3)
	TERM(R10, V29, V4, V5, V6, V7)
	TERM(R11, V30, V8, V9, V10, V11)
	SUBS $1, R5
	BNE  loop

	STORE(V0, V1, V2, V3)
	STORE(V4, V5, V6, V7)
	STORE(V8, V9, V10, V11)
	RET

// func tile1(c, start, a, b *float32, s *strides)
TEXT ·tile1(SB), NOSPLIT, $0-40
	MOVD c+0(FP), R0
	MOVD start+8(FP), R1
	MOVD a+16(FP), R2
	MOVD b+24(FP), R3
	MOVD s+32(FP), R4
	STRIDES
	LOAD(V0, V1, V2, V3)

loop:
	NEXTB
	TERM(R2, V28, V0, V1, V2, V3)
	SUBS $1, R5
	BNE  loop

	STORE(V0, V1, V2, V3)
	RET
