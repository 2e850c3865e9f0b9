"""A task of Isaac Lab 2.x, whose modules can be imported only once Kit runs. This has not been run.

./isaaclab.sh -p -m isaaclab_bench runtime --task isaac_lab_2:cartpole --num_envs 4096 --device cuda:0
"""


def make(task, num_envs, device, seed):
    from isaaclab.app import AppLauncher

    app = AppLauncher(headless=True, device=device).app

    import gymnasium
    import isaaclab_tasks  # noqa: F401 - it registers the tasks, and so would a package of your own
    from isaaclab_tasks.utils import parse_env_cfg

    class ClosesKit(gymnasium.Wrapper):
        def close(self):
            super().close()
            app.close()  # It ends the process. The results are on disk by then.

    config = parse_env_cfg(task, device=device, num_envs=num_envs)
    config.seed = seed
    return ClosesKit(gymnasium.make(task, cfg=config))


def cartpole(num_envs, device, seed):
    return make("Isaac-Cartpole-v0", num_envs, device, seed)
