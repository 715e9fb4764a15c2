# An ALOHA Solo, plugged in as the right arm. Metres and radians.
# Poses and end stops are nominal. `hivla calibrate --rig solo --out FILE` measures yours.
version: 1
name: solo
hardware: true
table_height: 0.0
arms:
  right:
    model: aloha_vx300s
    driver: follower_solo
    position: [0.0, -0.4, 0.0]
    yaw: 1.5708
    measured: false
    gripper: {closed: 0.6197, open: 1.6214}
    leader:
      driver: leader_solo
      gripper: {closed: -0.0552, open: 0.8298}
cameras:
  cam_high: {serial: ''}
  cam_right_wrist: {serial: '', arm: right}
