lookup_options:
  m::merged: {merge: hash}
m::a: mod
m::b: mod
m::nul: mod
m::merged: {mod: 1}
m::u: ~
