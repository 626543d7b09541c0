# Each relocation operator. An offset from the GOT names a section in an address, and the label itself in data.
start:	call outside@PLT
	jmp datum@PLT
	add $_GLOBAL_OFFSET_TABLE_, %ebx
	add $_GLOBAL_OFFSET_TABLE_+[.-start], %ebx
	lea datum@GOTOFF(%ebx), %eax
	mov outside@GOT, %eax
	mov outside@GOT(%ebx), %ecx
	push outside@GOT(%ebx)
	.irp operator, tlsgd, tlsldm, gottpoff, tpoff, ntpoff, dtpoff, gotntpoff, indntpoff, tlsdesc
	lea own@\operator(%ebx), %eax
	.endr
	call *own@tlscall(%eax)
	.data
	.long 0
datum:	.long datum@GOTOFF, outside@SIZE
	.quad datum - . + 1
