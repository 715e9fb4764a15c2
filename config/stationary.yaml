# A Stationary ALOHA: the followers face each other. Metres and radians.
# Poses and end stops are nominal. `hivla calibrate --rig stationary --out FILE` measures yours.
version: 1
name: stationary
hardware: true
table_height: 0.0
arms:
  left:
    model: aloha_vx300s
    driver: follower_left
    position: [-0.469, -0.019, 0.02]
    yaw: 0.0
    measured: false
    gripper: {closed: 0.6197, open: 1.6214}
    leader:
      driver: leader_left
      gripper: {closed: -0.0552, open: 0.8298}
  right:
    model: aloha_vx300s
    driver: follower_right
    position: [0.469, -0.019, 0.02]
    yaw: 3.14159265
    measured: false
    gripper: {closed: 0.6197, open: 1.6214}
    leader:
      driver: leader_right
      gripper: {closed: -0.0552, open: 0.8298}
cameras:
  cam_high: {serial: ''}
  cam_low: {serial: ''}
  cam_left_wrist: {serial: '', arm: left}
  cam_right_wrist: {serial: '', arm: right}
