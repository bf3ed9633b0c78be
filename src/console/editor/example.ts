/** An example that needs no other file, since the editor sends only the blueprint's text. */
export const EXAMPLE = `name: hello

inputs:
  greeting: { default: Hello }

applications:
  web:
    units: 2
    ports: { http: 8080 }
    options:
      greeting: "{{ inputs.greeting }}"
    resources:
      - file: server.cjs
        notify: service
        content: |
          const { env } = process;
          require('node:http')
            .createServer((request, response) => {
              console.log(request.method, request.url);
              response.end(env.BILLET_OPTION_GREETING);
            })
            .listen(env.BILLET_PORT_HTTP, env.BILLET_ADDRESS);
    service:
      start: node server.cjs
      ready: { http: / }
`;
