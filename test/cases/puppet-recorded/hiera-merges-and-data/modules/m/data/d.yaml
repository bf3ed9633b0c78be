m::d: dflt
m::b: dflt
