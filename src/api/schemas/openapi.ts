// The OpenAPI document, made from the routes and their schemas.
import * as z from 'zod';
import { mapValues } from '../../model/value.ts';
import { methodAndPath, type Route } from '../server/route.ts';
import { responses } from './responses.ts';

const SETTINGS = { io: 'input', unrepresentable: 'any' } as const;
const WHO = {
  anyone: 'Needs no token.',
  viewer: 'For viewers and operators.',
  operator: 'For operators.',
  local: 'Only on the unix socket.',
};

function schemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, SETTINGS);
  return rest;
}

function referenceTo(name: string): string {
  return `#/components/schemas/${name}`;
}

function content(type: string, response: string): object {
  return { [type]: { schema: { $ref: referenceTo(response) } } };
}

function success(route: Route): object {
  if ('text' in route) return { description: 'Done', content: { 'text/plain': { schema: { type: 'string' } } } };
  if ('json' in route) return { description: 'Done', content: content('application/json', route.response) };
  const description = 'A stream of these. One that fails ends with a Failure whose "kind" is "error".';
  return { description, content: content(route.type, route.response) };
}

function operationOf(route: Route): object {
  const { name, summary, access, body, query } = route;
  const inPath = [...route.at.matchAll(/:(\w+)/g)].map(([, key]) => ({
    name: key,
    in: 'path',
    required: true,
    schema: { type: 'string' },
  }));
  const inQuery = Object.entries((query && schemaOf(query).properties) ?? {}).map(([key, schema]) => ({
    name: key,
    in: 'query',
    schema,
  }));
  const sent =
    body === 'bytes' ? { 'application/octet-stream': {} } : body && { 'application/json': { schema: schemaOf(body) } };
  return {
    operationId: name,
    summary,
    description: WHO[access],
    'x-access': access,
    ...(access === 'anyone' && { security: [] }),
    parameters: [...inPath, ...inQuery],
    ...(sent && { requestBody: { required: true, content: sent } }),
    responses: {
      200: success(route),
      default: { description: 'Refused or failed', content: content('application/json', 'Failure') },
    },
  };
}

export function openApiOf(routes: Route[], version: string): { openapi: string; [key: string]: unknown } {
  const registry = z.registry<{ id: string }>();
  for (const [id, schema] of Object.entries(responses)) registry.add(schema, { id });
  const { schemas } = z.toJSONSchema(registry, { ...SETTINGS, uri: referenceTo });
  const paths: Record<string, Record<string, object>> = {};
  for (const route of routes) {
    const [method, path] = methodAndPath(route);
    const key = `/v1${path.replace(/:(\w+)/g, '{$1}')}`;
    paths[key] = { ...paths[key], [method.toLowerCase()]: operationOf(route) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'billet', version, description: 'Responses may gain fields, and streams may gain kinds.' },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      schemas: mapValues(schemas, ({ $schema: _, $id: __, ...schema }) => schema),
    },
  };
}
