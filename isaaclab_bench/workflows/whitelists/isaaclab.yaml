# The costly steps of starting an Isaac Lab 3.0 task, on any backend. A phase that is not listed keeps its top_n.
task_config:
  - "isaaclab_tasks.utils.*:resolve_task_config"
  - "isaaclab_tasks.utils.*:load_cfg_from_registry"
env_creation:
  - "isaaclab.envs.*:__init__"
  - "isaaclab.envs.*:reset"
  - "isaaclab.scene.interactive_scene:__init__"
  - "isaaclab.sim.simulation_context:__init__"
  - "isaaclab.sim.simulation_context:reset"
  - "isaaclab.cloner.*:*replicate*"
  - "isaaclab.sim.spawners.*:spawn_*"
first_step:
  - "isaaclab.envs.*:step"
  - "isaaclab.sim.simulation_context:step"
  - "isaaclab.scene.interactive_scene:write_data_to_sim"
  - "isaaclab.scene.interactive_scene:update"
  - "warp.*:launch"
