let library: typeof import('liquidjs') | undefined;

/** Loaded on first use, since it is large, and a blueprint or a controller may have no template to fill in. */
export function liquidjs(): typeof import('liquidjs') {
  library ??= require('liquidjs') as typeof import('liquidjs');
  return library;
}
