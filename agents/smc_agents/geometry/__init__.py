"""Our agent for imperfect bodies: it finds where its sensels look and what its commands do.

Throughout, a place in the plane is a complex number, and the unit of length is the spacing of the
densest sensels. A pose is a `shift` and a `turn` of modulus 1, and takes `z` to `turn * z + shift`.
"""
