list: [g2]
