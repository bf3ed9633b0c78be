// Goes to any view by a few letters of its name.
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { useLive } from '../data/live.ts';
import { isOperator } from '../data/session.ts';
import { deploymentList, estateSource } from '../data/sources.ts';
import { go, links, route } from '../routes.ts';
import { closeDialog, Modal } from '../ui/dialog.tsx';
import { Icon } from '../ui/icon.tsx';
import { type AnyState, State } from '../ui/state.tsx';
import { matcher } from '../wording.ts';

interface Place {
  name: string;
  kind: string;
  link: string;
  state?: AnyState;
}

const MOST_SHOWN = 9;

export function Palette(): VNode {
  const { value: deployments = [] } = useLive(deploymentList);
  const places: Place[] = [
    ...deployments.map(({ name, state }) => ({ name, state, kind: 'deployment', link: links.deployment(name) })),
    { name: 'Deployments', kind: 'view', link: links.deployments },
    { name: 'Operations', kind: 'view', link: links.operations },
    ...(isOperator.value ? [{ name: 'Deploy a blueprint', kind: 'view', link: links.deploy() }] : []),
  ];
  const here = route.value;
  const name = ('deployment' in here && here.deployment) || (deployments.length === 1 && deployments[0]?.name);
  return name ? <WithParts name={name} others={places} /> : <Chooser places={places} />;
}

function WithParts({ name, others }: { name: string; others: Place[] }): VNode {
  const { value: estate } = useLive(estateSource(name));
  const applications = (estate?.summary?.applications ?? []).map(
    (id): Place => ({ name: id, kind: 'application', link: links.application(name, id) }),
  );
  const parts = (kind: 'unit' | 'machine', all: ReadonlyMap<string, { state: AnyState }> = new Map()): Place[] =>
    [...all].map(([id, { state }]) => ({ name: id, kind, state, link: links[kind](name, id) }));
  return (
    <Chooser
      places={[...applications, ...others, ...parts('unit', estate?.units), ...parts('machine', estate?.machines)]}
    />
  );
}

function Chooser({ places }: { places: Place[] }): VNode {
  const [query, setQuery] = useState('');
  const [moves, setMoves] = useState(0);
  const matches = matcher(query);
  const isExact = ({ name }: Place): number => Number(query.split(' ').includes(name));
  const shown = places
    .filter(({ name, kind }) => matches(name, kind))
    .sort((a, b) => isExact(b) - isExact(a))
    .slice(0, MOST_SHOWN);
  const chosen = ((moves % shown.length) + shown.length) % shown.length;
  const onKeyDown = (event: KeyboardEvent): void => {
    const place = shown[chosen];
    if (event.key === 'ArrowDown') setMoves(moves + 1);
    else if (event.key === 'ArrowUp') setMoves(moves - 1);
    else if (event.key === 'Enter' && place) {
      closeDialog();
      go(place.link);
    } else return;
    event.preventDefault();
  };
  return (
    <Modal label="Jump to" look="palette">
      <div class="palette-query">
        <Icon name="search" />
        <input
          role="combobox"
          aria-label="Jump to"
          aria-expanded={shown.length > 0}
          aria-controls="places"
          aria-activedescendant={shown.length > 0 ? `place-${chosen}` : undefined}
          placeholder="A deployment, application, unit or machine"
          spellcheck={false}
          onKeyDown={onKeyDown}
          onInput={({ currentTarget }) => {
            setQuery(currentTarget.value);
            setMoves(0);
          }}
        />
      </div>
      <div id="places" role="listbox" aria-label="Places" hidden={shown.length === 0}>
        {shown.map(({ name, kind, link, state }, index) => (
          <a
            key={link}
            id={`place-${index}`}
            role="option"
            aria-selected={index === chosen}
            tabIndex={-1}
            href={link}
            onClick={closeDialog}
          >
            <strong>{name}</strong>
            <span class="muted">{kind}</span>
            {state && <State state={state} />}
          </a>
        ))}
      </div>
      {shown.length === 0 && <p class="muted">Nothing has that name.</p>}
    </Modal>
  );
}
