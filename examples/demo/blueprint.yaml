# Two web units behind a balancer, with nothing but Node.
name: demo

inputs:
  greeting: { default: Hello }

applications:
  web:
    units: 2
    ports: { http: 8080 }
    resources:
      - file: web.mjs
        source: web.mjs
        notify: service
      - file: page.txt
        content: "{{ inputs.greeting }} from {{ unit.name }}\n"
    service:
      start: node web.mjs
      ready: { http: / }

  balancer:
    ports: { http: 8000 }
    needs: { backends: optional }
    resources:
      - file: balancer.mjs
        source: balancer.mjs
        notify: service
      # billet writes this again whenever a web unit comes or goes.
      - file: backends.json
        content: "{{ needs.backends | json }}"
    service:
      start: node balancer.mjs

relations:
  - [balancer:backends, web:http]
