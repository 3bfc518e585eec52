name: lights
objective: max
domains:
  level: {values: [0 .. 2]}
  state: {values: [dark, lit]}
variables:
  a: {domain: level, cost_function: -0.5 * a}
  b: {domain: level}
  hall: {domain: state}
constraints:
  bright: {type: intention, function: 4 - abs(a + b - 3)}
  agree:
    type: extensional
    variables: [b, hall]
    default: 0
    values:
      2: 0 dark | 2 lit
agents: [one, two, three]
