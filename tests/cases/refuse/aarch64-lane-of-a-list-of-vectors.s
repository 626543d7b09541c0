// A list with an index names its elements, as in `{v4.b}[4]`.
	ld1 {v4.16b}[4], [x13]
