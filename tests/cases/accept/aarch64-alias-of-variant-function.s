// The mark of another calling convention belongs to the name, and not to the place.
	.global marked, plain, marked_alias, plain_alias
	.variant_pcs marked
	.variant_pcs marked_alias
marked:
plain:	ret
	.set plain_alias, marked
	.set marked_alias, plain
