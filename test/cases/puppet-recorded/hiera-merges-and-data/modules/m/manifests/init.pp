class m($a, $b, $d, $merged, $u, $nul = 5, $e = 6) { }
