// Long lists draw only the rows that are in view. The page itself scrolls, and each row's height is known beforehand.
import type { RefObject } from 'preact';
import { useLayoutEffect, useState } from 'preact/hooks';

/** Pixels drawn beyond each edge of the window, so that a quick scroll or the Tab key finds rows there. */
const MARGIN = 400;
/** The scroll position is rounded to this many pixels, so that most scroll events draw nothing. */
const STEP = 200;

interface Slice {
  first: number;
  end: number;
  /** The room taken by the rows that are not drawn, in pixels. */
  before: number;
  after: number;
}

/** The rows that lie between `top` and `bottom`. */
export function sliceOf(count: number, heightOf: (index: number) => number, top: number, bottom: number): Slice {
  const slice = { first: 0, end: 0, before: 0, after: 0 };
  for (let index = 0, offset = 0; index < count; index++) {
    const height = heightOf(index);
    if (offset + height <= top) {
      slice.first = slice.end = index + 1;
      slice.before += height;
    } else if (offset < bottom || index === slice.first) slice.end = index + 1;
    else slice.after += height;
    offset += height;
  }
  return slice;
}

export function useSlice(list: RefObject<Element | null>, count: number, heightOf: (index: number) => number): Slice {
  const [scrolled, setScrolled] = useState(0);
  const [height, setHeight] = useState(innerHeight);
  useLayoutEffect(() => {
    const measure = (): void => {
      setScrolled(Math.max(0, Math.floor(-(list.current?.getBoundingClientRect().top ?? 0) / STEP) * STEP));
      setHeight(innerHeight);
    };
    const stop = new AbortController();
    for (const type of ['scroll', 'resize']) addEventListener(type, measure, { signal: stop.signal, passive: true });
    // What is above the list may grow or shrink.
    const observer = new ResizeObserver(measure);
    observer.observe(document.body);
    return () => {
      stop.abort();
      observer.disconnect();
    };
  }, [list]);
  return sliceOf(count, heightOf, scrolled - MARGIN, scrolled + STEP + height + MARGIN);
}

/** An element's width. It is 0 until it has been measured, which is before the first paint. */
export function useWidth(element: RefObject<Element | null>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = (): void => setWidth(element.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(measure);
    if (element.current) observer.observe(element.current);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return width;
}
