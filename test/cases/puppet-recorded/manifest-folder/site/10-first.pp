$word = 'first'
include defined_later
