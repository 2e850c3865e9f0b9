"""Blocking loops written by hand, straight against each simulator. They run in the engines' own environment.

Each has the interface of a factory's result too, so that `ab` can run it in lockstep with our engine.
"""

from __future__ import annotations

from types import MappingProxyType
from typing import Any

from gymnasium import spaces


class Bare:
    task: str
    usual_count: int
    single_observation_space = spaces.Box(-1.0, 1.0, (1,))
    single_action_space: Any

    def __init__(self, num_envs: int, device: str, seed: int) -> None:
        self.num_envs, self.seed = num_envs, seed
        self.build()

    def build(self) -> None:
        raise NotImplementedError

    def reset(self, seed: int) -> Any:
        raise NotImplementedError

    def step(self, actions: Any) -> Any:
        raise NotImplementedError

    def close(self) -> None:
        pass


class OnJax(Bare):
    state: Any
    is_queued = True
    metadata = MappingProxyType({"synchronize_is_complete": True})  # No wait of ours must slow this side.

    def synchronize(self) -> None:
        import jax

        if self.is_queued:
            jax.block_until_ready(self.state)  # type: ignore[no-untyped-call]
            self.is_queued = False


class Gymnax(OnJax):
    task, usual_count = "gymnax:Pendulum-v1", 65536
    single_action_space = spaces.Box(-2.0, 2.0, (1,))

    def build(self) -> None:
        import gymnax
        import jax

        env, params = gymnax.make("Pendulum-v1")
        split = jax.vmap(jax.random.split, out_axes=1)

        def start(seed: int) -> Any:
            keys, drawn = split(jax.random.split(jax.random.PRNGKey(seed), self.num_envs))
            return keys, *jax.vmap(env.reset, in_axes=(0, None))(drawn, params)

        def advance(keys: Any, state: Any, actions: Any) -> Any:
            keys, drawn = split(keys)
            return keys, *jax.vmap(env.step, in_axes=(0, 0, 0, None))(drawn, state, actions, params)

        self.start, self.advance = jax.jit(start), jax.jit(advance)

    def reset(self, seed: int) -> Any:
        self.keys, observations, self.state = self.start(seed)
        self.is_queued = True
        return observations, {}

    def step(self, actions: Any) -> Any:
        self.keys, observations, self.state, *outcome = self.advance(self.keys, self.state, actions)
        self.is_queued = True
        return observations, *outcome


class Brax(OnJax):
    task, usual_count = "brax:ant", 128
    single_action_space = spaces.Box(-1.0, 1.0, (8,))

    def wrapped(self) -> Any:
        from brax import envs

        return envs.training.wrap(envs.get_environment("ant"))

    def build(self) -> None:
        import jax

        env = self.wrapped()
        self.start = jax.jit(lambda seed: env.reset(jax.random.split(jax.random.PRNGKey(seed), self.num_envs)))
        self.advance = jax.jit(env.step)

    def reset(self, seed: int) -> Any:
        self.state, self.is_queued = self.start(seed), True
        return self.state.obs, {}

    def step(self, actions: Any) -> Any:
        state = self.state = self.advance(self.state, actions)
        self.is_queued = True
        return state.obs, state.reward, state.done, state.done, {}


class Playground(Brax):
    task, usual_count = "playground:CartpoleBalance", 256
    single_action_space = spaces.Box(-1.0, 1.0, (1,))

    def wrapped(self) -> Any:
        from mujoco_playground import registry, wrapper

        return wrapper.wrap_for_brax_training(registry.load("CartpoleBalance"))


class EnvPool(Bare):
    task, usual_count = "envpool:HalfCheetah-v4", 256

    def build(self) -> None:
        import envpool

        self.pool = envpool.make_gymnasium("HalfCheetah-v4", num_envs=self.num_envs, seed=self.seed)
        self.single_action_space = self.pool.action_space

    def reset(self, seed: int) -> Any:
        return self.pool.reset()

    def step(self, actions: Any) -> Any:
        return self.pool.step(actions)


class ManiSkill(Bare):
    task, usual_count = "mani_skill:PickCube-v1", 1

    def build(self) -> None:
        from mani_skill.vector.wrappers.gymnasium import ManiSkillVectorEnv

        self.env = ManiSkillVectorEnv("PickCube-v1", self.num_envs)
        self.single_action_space = self.env.single_action_space

    def reset(self, seed: int) -> Any:
        return self.env.reset(seed=seed)

    def step(self, actions: Any) -> Any:
        return self.env.step(actions)


LOOPS = (Gymnax, Brax, Playground, EnvPool, ManiSkill)
