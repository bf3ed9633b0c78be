list: [web]
