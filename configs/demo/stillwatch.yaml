# Watches the simulated plant under Compose. Its state stays in /tmp, apart from a real plant's.
mqtt: {url: 'mqtt://mosquitto:1883'}
listen: 0.0.0.0:19883
state_dir: /tmp/state
learn: 7d
groups:
  stills:
    units:
      column-1: {label: Column 1}
      column-2: {label: Column 2}
    sensors:
      abv: {label: Alcohol content, unit: '% vol'}
      level: {label: Sump level, unit: '%'}
      t_in: {label: Inlet temperature, unit: °C}
      t_out: {label: Outlet temperature, unit: °C}
      p_vapor: {label: Vapour pressure, unit: kPa}
    conditions:
      feed_flow: {label: Feed flow, unit: m³/h}
      abv_setpoint: {label: Alcohol set-point, unit: '% vol'}
    stopped_when: feed_flow < 5
    wear:
      fouling: {value: p_vapor, clean: 135.0, limit: 165.0, horizon: 5d, label: Fouling,
        unit: kPa}
sources:
- {topic: 'plant/{unit}'}
