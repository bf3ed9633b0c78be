define step { exec { $title: command => "/bin/echo ${title} >> @ROOT@/trace" } }
class late { require early step { 'late': } }
class early { step { 'early': } }
class boxed { step { 'boxed': } }
step { 'last': }
step { ['x', 'y']: tag => 'pair' }
include late
contain(boxed) -> Class['early']
Class['late'] -> [] -> Step <| tag == 'pair' |> -> 'Step[last]'
