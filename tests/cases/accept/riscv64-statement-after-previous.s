# `.previous` and `.popsection` need no `;` after them.
	.section table, "a"; .word 1f; .previous 1: lw a0, 0(a1)
	.pushsection table; .word 1f; .popsection 1: sw a0, 0(a1)
